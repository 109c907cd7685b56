package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// Account is what the database knows of an account.
type Account struct {
	Key  string
	Name string
	rules.Identity
	Retired bool

	// Test means that its money is not real.
	Test bool

	// Currency and Refunds, whether its provider has a call for them, are only written.
	Currency string
	Refunds  bool
}

const accountColumns = `key, name, merchant, aggregator, mode, test, retired_at IS NOT NULL AS retired`

// Registered is an account's identity as it is on record.
type Registered struct {
	rules.Identity
	New bool
}

// RegisterAccount must precede any row about the account: lists and merchant
// scopes find rows through this table. It changes nothing of a known identity.
func (tx *Tx) RegisterAccount(ctx context.Context, a Account) (Registered, error) {
	stored, _, err := first[Registered](ctx, tx.raw(`
		WITH loaded AS (DELETE FROM payonce.account_failures WHERE account IN (?0, ?1))
		INSERT INTO payonce.accounts AS a (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		VALUES (?0, ?1, ARRAY[?1], ?2, ?3, ?4, ?5, ?6, ?7)
		ON CONFLICT (key) DO UPDATE SET name = ?1, names = array_remove(a.names, ?1) || excluded.names,
			currency = ?3, refunds = ?4 OR a.refunds IS TRUE, test = ?7, retired_at = NULL,
			aggregator = coalesce(nullif(a.aggregator, ''), ?5), mode = coalesce(nullif(a.mode, ''), ?6)
		RETURNING merchant, aggregator, mode, xmax = 0 AS new`,
		a.Key, a.Name, a.Merchant, a.Currency, a.Refunds, a.Aggregator, a.Mode, a.Test))
	return stored, err
}

// RestoreAccounts adds those of the accounts that are missing.
func (q Queries) RestoreAccounts(ctx context.Context, all []Account) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.accounts (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		SELECT "Key", "Name", ARRAY["Name"], "Merchant", "Currency", "Refunds", "Aggregator", "Mode", "Test"
		FROM json_to_recordset(?) a ("Key" text, "Name" text, "Merchant" text, "Currency" text, "Refunds" boolean, "Aggregator" text, "Mode" text, "Test" boolean)
		ORDER BY 1 ON CONFLICT DO NOTHING`, jsonRows(all))
	return err
}

// LacksRefunds reports whether an account's provider is known to have no refund call.
func (q Queries) LacksRefunds(ctx context.Context, accountKey string) (bool, error) {
	lacks, _, err := first[bool](ctx, q.raw(`SELECT refunds IS FALSE FROM payonce.accounts WHERE key = ?`, accountKey))
	return lacks, err
}

// Scope narrows a query to some accounts.
type Scope struct {
	// Merchants is nil for every merchant.
	Merchants []string

	// Accounts are names or keys; none for every account.
	Accounts []string
}

// Accounts returns the accounts in scope, each under its latest name.
func (q Queries) Accounts(ctx context.Context, scope Scope) ([]Account, error) {
	return list[Account](ctx, q.raw(`
		SELECT `+accountColumns+` FROM payonce.accounts
		WHERE (cardinality(?0::text[]) = 0 OR key = ANY (?0) OR names && ?0) AND (?1 OR merchant = ANY (?2))
		ORDER BY merchant, name`,
		array(scope.Accounts), scope.Merchants == nil, array(scope.Merchants)))
}

// Keys returns the accounts' keys.
func Keys(accounts []Account) []string {
	keys := make([]string, len(accounts))
	for i, a := range accounts {
		keys[i] = a.Key
	}
	return keys
}
