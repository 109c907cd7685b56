package store

import "context"

// Account is what the database knows of an account.
type Account struct {
	Key      string
	Name     string
	Merchant string
	Retired  bool

	// Currency and Refunds, whether its provider has a call for them, are only written.
	Currency string
	Refunds  bool
}

// RegisterAccount must precede any row about the account: lists and merchant
// scopes find rows through this table.
func (q Queries) RegisterAccount(ctx context.Context, a Account) error {
	_, err := q.exec(ctx, `
		WITH loaded AS (DELETE FROM payonce.account_failures WHERE account IN (?0, ?1))
		INSERT INTO payonce.accounts AS a (key, name, merchant, currency, refunds) VALUES (?0, ?1, ?2, ?3, ?4)
		ON CONFLICT (key, name) DO UPDATE SET merchant = ?2, currency = ?3, refunds = ?4 OR a.refunds IS TRUE,
			registered_at = now(), retired_at = NULL`,
		a.Key, a.Name, a.Merchant, a.Currency, a.Refunds)
	return err
}

// LacksRefunds reports whether an account's provider is known to have no refund call.
func (q Queries) LacksRefunds(ctx context.Context, accountKey string) (bool, error) {
	lacks, _, err := first[bool](ctx, q.raw(`SELECT bool_or(refunds) IS FALSE FROM payonce.accounts WHERE key = ?`, accountKey))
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
		SELECT * FROM (
			SELECT DISTINCT ON (key) key, name, merchant, retired_at IS NOT NULL AS retired FROM payonce.accounts
			WHERE cardinality(?0::text[]) = 0 OR key = ANY (ARRAY(SELECT key FROM payonce.accounts WHERE name = ANY (?0) OR key = ANY (?0)))
			ORDER BY key, registered_at DESC
		) latest
		WHERE ?1 OR merchant = ANY (?2)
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
