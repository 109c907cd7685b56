package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

// seedAge is a day short of the age at which rows leave the hot tables.
const seedAge = 89 * 24 * time.Hour

// seedView has twenty credited payments to each that is not: mostly failed, now
// and then held or dismissed. Ids and receipts are random and references count
// up, like the load's. The account under load has half of the rows.
const seedView = `CREATE VIEW seed AS
	SELECT n, account, state, CASE state WHEN 'failed' THEN 'failed' ELSE 'succeeded' END AS status,
		'cos-' || lower(translate(left(encode(sha256(int8send(n)), 'base64'), 13), '+/', '09')) COLLATE "C" AS transaction_id,
		'T' || upper(translate(left(encode(sha256(int8send(-n)), 'base64'), 10), '+/', '09')) AS receipt,
		'ORD-' || lpad(n::text, 9, '0') AS reference,
		format('{"name":"%s %s","phone":"+22507%s"}', ('{Awa,Moussa,Fatou,Yao,Aminata,Koffi,Mariam}'::text[])[1 + n % 7],
			CASE WHEN n % 10 = 0 THEN 'Koné' ELSE 'Family' || n % 5003 END, 10000000 + n * 7919 % 300007) AS payer,
		?1::timestamptz + (n::float8 / ?0 * ?2) * interval '1 second' AS at
	FROM generate_series(1, ?0::bigint) n, LATERAL (SELECT
		CASE WHEN n % 4 < 2 THEN ?3 WHEN n % 4 = 2 THEN ?4 ELSE ?5 END AS account,
		CASE WHEN n % 21 <> 0 THEN 'credited' WHEN n % 2121 = 21 THEN 'held' WHEN n % 2121 = 42 THEN 'dismissed' ELSE 'failed' END AS state
	) kinds`

// seedAccounts puts the accounts of the seeded payments on record.
const seedAccounts = `INSERT INTO payonce.accounts (key, name, merchant) SELECT DISTINCT account_key, account, merchant FROM payonce.payments`

// The statements take a webhook's headers, body and hash.
var seedStatements = map[string]string{
	"processed_events": `INSERT INTO payonce.processed_events (transaction_id, account_key, status, claimed_at)
		SELECT transaction_id, account, status, at FROM seed`,
	"payments": `INSERT INTO payonce.payments (id, account_key, account, merchant, transaction_id, reference, status, state, reason,
			amount, currency, receipt, provider_status, personal, source, paid_at, claimed_at, credited_at)
		SELECT n, account, account, '` + sdk.DefaultMerchant + `', transaction_id, reference, status, state,
			CASE WHEN state IN ('held', 'dismissed') THEN 'amount_differs' ELSE '' END,
			500 * (1 + n % 100), 'XOF', CASE status WHEN 'succeeded' THEN receipt ELSE '' END, status, payer, 'webhook',
			CASE status WHEN 'succeeded' THEN at END, at, CASE state WHEN 'credited' THEN at END
		FROM seed`,
	"order_marks": `INSERT INTO payonce.order_marks (reference, merchant, mark, payment_id)
		SELECT reference, '` + sdk.DefaultMerchant + `', 'paid', n FROM seed WHERE state = 'credited'`,
	"audit_log": `INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict,
			method, client_addr, headers, body, body_size, body_sha256)
		SELECT at, account, account, transaction_id, reference, 'webhook', verdict, 'POST', '127.0.0.1', ?0, ?1, length(?1::bytea), ?2
		FROM seed, LATERAL (SELECT 'accepted' UNION ALL SELECT 'duplicate' WHERE n % 8 = 0) copies (verdict)`,
}

// seed fills an empty installation with a history of settled payments.
func (l *lab) seed(ctx context.Context, db *bench.Database) error {
	sample, err := l.Wave.PaidWebhook(simulator.WebhookOptions{})
	if err != nil {
		return err
	}
	var headers bytes.Buffer
	if err := sample.Header.Write(&headers); err != nil {
		return err
	}
	hash := sha256.Sum256(sample.Body)
	rows := l.storedPayments + l.storedPayments/20
	if _, err := db.ExecContext(ctx, seedView, rows, time.Now().Add(-seedAge), seedAge.Seconds(), bench.SignedAccount, bench.HintAccount, bench.TokenAccount); err != nil {
		return err
	}

	tables, tablesCtx := errgroup.WithContext(ctx)
	for table, insert := range seedStatements {
		tables.Go(func() error {
			err := db.RunInTx(tablesCtx, nil, func(ctx context.Context, tx bun.Tx) error {
				return withoutIndexes(ctx, tx, table, func() error {
					_, err := tx.ExecContext(ctx, insert, headers.Bytes(), sample.Body, hash[:])
					return err
				})
			})
			if err != nil {
				return fmt.Errorf("seed %s: %w", table, err)
			}
			return db.ExecAll(tablesCtx, `VACUUM ANALYZE payonce.`+table)
		})
	}
	if err := tables.Wait(); err != nil {
		return err
	}
	return db.ExecAll(ctx, seedAccounts, `SELECT setval('payonce.payments_id_seq', max(id)) FROM payonce.payments`)
}

// withoutIndexes builds a table's non-unique indexes after fill, which is several
// times faster than keeping them up.
func withoutIndexes(ctx context.Context, tx bun.Tx, table string, fill func() error) error {
	var indexes []struct{ Name, Definition string }
	err := tx.NewRaw(`SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition
		FROM pg_index WHERE indrelid = ?::regclass AND NOT indisunique`, "payonce."+table).Scan(ctx, &indexes)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		if _, err := tx.ExecContext(ctx, `DROP INDEX `+index.Name); err != nil {
			return err
		}
	}
	if err := fill(); err != nil {
		return err
	}
	for _, index := range indexes {
		if _, err := tx.ExecContext(ctx, index.Definition); err != nil {
			return err
		}
	}
	return nil
}

// countSuccesses counts the seeded payments that brought money, before they are migrated.
func countSuccesses(ctx context.Context, db *bench.Database) (count int, err error) {
	err = db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM payonce.payments WHERE status = 'succeeded')
		+ (SELECT count(*) FROM payonce.archived_payments WHERE status = 'succeeded')`).Scan(&count)
	return count, err
}
