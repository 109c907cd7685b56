package main

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

// upgradeSeed follows [lab.seed]. Every other payment becomes that of a started
// order, each dismissal gets its record, and the oldest quarter is archived.
var upgradeSeed = []string{
	`SET LOCAL session_replication_role = replica; -- without the triggers that feed the caches, which workers rebuild
	INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, link,
			amount, currency, token_hash, data, declared_at, expires_at, lapsed_at)
		SELECT account_key, account, merchant, transaction_id, reference || '-ATTEMPT', reference, 'https://pay.example/' || transaction_id,
			amount + (reason <> '')::int, currency, '', '', claimed_at - interval '1 min', claimed_at + interval '29 min',
			CASE status WHEN 'failed' THEN claimed_at END
		FROM payonce.payments WHERE id % 2 = 0;
	UPDATE payonce.payments SET attempt_reference = reference || '-ATTEMPT', declared_amount = amount + (reason <> '')::int, declared_currency = currency
		WHERE id % 2 = 0;
	UPDATE payonce.payments SET holds = 1 WHERE state IN ('held', 'dismissed');
	INSERT INTO payonce.closed_cases (case_id, origin, row_id, payment_id, account_key, account, transaction_id, reference, kind, key, reason, detail,
			amount, currency, declared_amount, declared_currency, since, verdict, actor, why, closed_at)
		SELECT 'payment-' || id, 'payment', id, id, account_key, account, transaction_id, reference, 'held', '', reason, '',
			amount, currency, declared_amount, declared_currency, claimed_at, 'dismissed', 'support', 'sent back by hand', claimed_at
		FROM payonce.payments WHERE state = 'dismissed';
	WITH old AS (DELETE FROM payonce.payments WHERE claimed_at < now() - interval '67 days' AND state <> 'held' RETURNING *)
		INSERT INTO payonce.archived_payments SELECT * FROM old;
	WITH old AS (DELETE FROM payonce.audit_log WHERE at < now() - interval '67 days' RETURNING *)
		INSERT INTO payonce.archived_audit_log SELECT * FROM old`,
	`DROP VIEW seed`, `VACUUM FULL ANALYZE`, `VACUUM`, `CHECKPOINT`,
}

func measureMigration(ctx context.Context, l *lab) ([]bench.Section, error) {
	db, err := l.createDatabase(ctx, "migration")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	l.Say("Migration: seeding %d settled payments in schema %d", l.storedPayments, seedSchema)
	if err := l.seed(ctx, db); err != nil {
		return nil, err
	}
	if err := db.ExecAll(ctx, upgradeSeed...); err != nil {
		return nil, err
	}
	var held int
	var archivedOrder string
	err = db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM payonce.payments WHERE state = 'held'), min(reference)
		FROM payonce.archived_payments WHERE state = 'credited' AND attempt_reference <> ''`).Scan(&held, &archivedOrder)
	if err != nil {
		return nil, err
	}

	l.Say("Migration: migrating")
	started := time.Now()
	client, err := migrate(ctx, db)
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	defer client.Close()

	// A migration must not be fast by leaving something behind.
	health, err := client.Health(ctx)
	if err != nil {
		return nil, err
	}
	order, err := client.OrderStatus(ctx, sdk.OrderRef{Reference: archivedOrder})
	if err != nil {
		return nil, err
	}
	if health.Cases[sdk.CaseHeld] != held || order.State != sdk.OrderPaid {
		return nil, fmt.Errorf("%d of %d cases are open, and the paid order %s is %s", health.Cases[sdk.CaseHeld], held, archivedOrder, order.State)
	}
	return []bench.Section{{
		Title: fmt.Sprintf("From schema %d to %d with %d payments: half of them started orders, a quarter archived, %d held",
			seedSchema, health.SchemaVersion, l.storedPayments, held),
		Figures: []bench.Figure{bench.Single("migration_seconds", "the migration, s", took.Seconds()).AtMost(60)},
	}}, nil
}
