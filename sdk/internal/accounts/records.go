package accounts

import (
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// Record is what the database knows of an account.
type Record struct {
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

const recordColumns = `key, name, merchant, aggregator, mode, test, retired_at IS NOT NULL AS retired`

// storedIdentity is an account's identity as it is on record. New means that it was not.
type storedIdentity struct {
	rules.Identity
	New bool
}

// saveRecord must precede any row about the account: lists and merchant
// scopes find rows through this table. It changes nothing of a known identity.
func saveRecord(ctx context.Context, tx *pg.Tx, a Record) (storedIdentity, error) {
	stored, _, err := pg.First[storedIdentity](ctx, tx.Query(`
		WITH loaded AS (DELETE FROM payonce.account_health WHERE account IN (@key, @name) AND topic = 'config')
		INSERT INTO payonce.accounts AS a (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		VALUES (@key, @name, ARRAY[@name], @merchant, @currency, @refunds, @aggregator, @mode, @test)
		ON CONFLICT (key) DO UPDATE SET name = @name, names = array_remove(a.names, @name) || excluded.names,
			currency = @currency, refunds = @refunds OR a.refunds IS TRUE, test = @test, retired_at = NULL,
			aggregator = coalesce(nullif(a.aggregator, ''), @aggregator), mode = coalesce(nullif(a.mode, ''), @mode)
		RETURNING merchant, aggregator, mode, xmax = 0 AS new`, pg.Fields(a)))
	return stored, err
}

// restoreRecords adds those of the accounts that are missing.
func restoreRecords(ctx context.Context, q pg.DB, all []Record) error {
	return q.Query(`
		INSERT INTO payonce.accounts (key, name, names, merchant, currency, refunds, aggregator, mode, test)
		SELECT "Key", "Name", ARRAY["Name"], "Merchant", "Currency", "Refunds", "Aggregator", "Mode", "Test"
		FROM json_to_recordset(@all) a ("Key" text, "Name" text, "Merchant" text, "Currency" text, "Refunds" boolean, "Aggregator" text, "Mode" text,
			"Test" boolean)
		ORDER BY 1 ON CONFLICT DO NOTHING`, pg.Args{"all": pg.JSON(all)}).Run(ctx)
}

// LacksRefunds reports whether an account's provider is known to have no refund call.
func LacksRefunds(ctx context.Context, q pg.DB, accountKey string) (bool, error) {
	lacks, _, err := pg.First[bool](ctx, q.Query(`SELECT refunds IS FALSE FROM payonce.accounts WHERE key = @account_key`, pg.Args{"account_key": accountKey}))
	return lacks, err
}

// Scope narrows a query to some accounts.
type Scope struct {
	// Merchants is nil for every merchant.
	Merchants []string

	// Accounts are names or keys; none for every account.
	Accounts []string
}

// List returns the accounts in scope, each under its latest name.
func List(ctx context.Context, q pg.DB, scope Scope) ([]Record, error) {
	return pg.List[Record](ctx, q.Query(`
		SELECT `+recordColumns+` FROM payonce.accounts
		WHERE (cardinality(@accounts::text[]) = 0 OR key = ANY (@accounts) OR names && @accounts) AND (@all_merchants OR merchant = ANY (@merchants))
		ORDER BY merchant, name`, pg.Args{"accounts": scope.Accounts, "all_merchants": scope.Merchants == nil, "merchants": scope.Merchants}))
}

// Keys returns the accounts' keys.
func Keys(accounts []Record) []string {
	keys := make([]string, len(accounts))
	for i, a := range accounts {
		keys[i] = a.Key
	}
	return keys
}

// turnLedgerOn has a registered account's ledger read: from now, if it was never on.
func turnLedgerOn(ctx context.Context, q pg.DB, accountKey string, now time.Time) error {
	return q.Query(`
		INSERT INTO payonce.ledger_reads AS r (account_key, kind, since, due_at) SELECT @account_key, kind, @now, @now FROM unnest('{tail,sweep}'::text[]) kind
		ON CONFLICT (account_key, kind) WHERE until IS NULL DO UPDATE SET due_at = @now WHERE r.off OR r.errors > 0`,
		pg.Args{"account_key": accountKey, "now": now}).Run(ctx)
}

// setDeclares records that the installation does more than receive webhooks.
func setDeclares(ctx context.Context, q pg.DB) error {
	return q.Query(`UPDATE payonce.installation SET declares = true WHERE NOT declares`).Run(ctx)
}

// savePublicURL keeps none that holds a password.
func savePublicURL(ctx context.Context, q pg.DB, address string) error {
	if strings.Contains(address, "@") {
		address = ""
	}
	return q.Query(`UPDATE payonce.installation SET public_url = @address WHERE public_url <> @address`, pg.Args{"address": address}).Run(ctx)
}

// PublicURL returns that of the latest process to start with one.
func PublicURL(ctx context.Context, q pg.DB) (string, error) {
	address, _, err := pg.First[string](ctx, q.Query(`SELECT public_url FROM payonce.installation`))
	return address, err
}
