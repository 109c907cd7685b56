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
	stored, _, err := First[Registered](ctx, tx.Query(`
		WITH loaded AS (DELETE FROM payonce.account_failures WHERE account IN (@key, @name))
		INSERT INTO payonce.accounts AS a (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		VALUES (@key, @name, ARRAY[@name], @merchant, @currency, @refunds, @aggregator, @mode, @test)
		ON CONFLICT (key) DO UPDATE SET name = @name, names = array_remove(a.names, @name) || excluded.names,
			currency = @currency, refunds = @refunds OR a.refunds IS TRUE, test = @test, retired_at = NULL,
			aggregator = coalesce(nullif(a.aggregator, ''), @aggregator), mode = coalesce(nullif(a.mode, ''), @mode)
		RETURNING merchant, aggregator, mode, xmax = 0 AS new`, Fields(a)))
	return stored, err
}

// RestoreAccounts adds those of the accounts that are missing.
func (q Queries) RestoreAccounts(ctx context.Context, all []Account) error {
	return q.Query(`
		INSERT INTO payonce.accounts (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		SELECT "Key", "Name", ARRAY["Name"], "Merchant", "Currency", "Refunds", "Aggregator", "Mode", "Test"
		FROM json_to_recordset(@all) a ("Key" text, "Name" text, "Merchant" text, "Currency" text, "Refunds" boolean, "Aggregator" text, "Mode" text, "Test" boolean)
		ORDER BY 1 ON CONFLICT DO NOTHING`, Args{"all": JSON(all)}).Run(ctx)
}

// LacksRefunds reports whether an account's provider is known to have no refund call.
func (q Queries) LacksRefunds(ctx context.Context, accountKey string) (bool, error) {
	lacks, _, err := First[bool](ctx, q.Query(`SELECT refunds IS FALSE FROM payonce.accounts WHERE key = @account_key`, Args{"account_key": accountKey}))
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
	return List[Account](ctx, q.Query(`
		SELECT `+accountColumns+` FROM payonce.accounts
		WHERE (cardinality(@accounts::text[]) = 0 OR key = ANY (@accounts) OR names && @accounts) AND (@all_merchants OR merchant = ANY (@merchants))
		ORDER BY merchant, name`, Args{"accounts": scope.Accounts, "all_merchants": scope.Merchants == nil, "merchants": scope.Merchants}))
}

// Keys returns the accounts' keys.
func Keys(accounts []Account) []string {
	keys := make([]string, len(accounts))
	for i, a := range accounts {
		keys[i] = a.Key
	}
	return keys
}
