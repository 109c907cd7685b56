package reconcile

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		period := rules.Period{Since: now, Until: now}
		return errors.Join(setLedgerCover(ctx, pool, "k", now, now), pgtest.Err(dueBooks(ctx, pool, now)), pgtest.Err2(leaseRead(ctx, pool, "k", now, "", time.Minute)),
			saveRead(ctx, pool, LedgerRead{}), pgtest.Err(oldestPendingRow(ctx, pool, "k", now)), pgtest.Err(ledgerLacks(ctx, pool, "k", period)),
			pgtest.Err(dueRows(ctx, pool, "k", now, 1)), pgtest.Err2(leaseQuestion(ctx, pool, "k", now, now)),
			pool.InTx(ctx, func(tx *pg.Tx) error {
				ledger, err := openLedger(ctx, tx, "k")
				return errors.Join(err, ledger.Lock(ctx), pgtest.Err(ledger.Add(ctx, nil, period, now)), pgtest.Err(ledger.Rows(ctx, nil)),
					pgtest.Err(ledger.Ours(ctx, make([]rules.LedgerRow, 1))), pgtest.Err(saveDetails(ctx, tx, nil)),
					pgtest.Err(cases.Differences(ctx, tx, "k", []string{"f"})), ledger.Save(ctx, nil))
			}))
	}, "ledger_reads")
}

// Updates move rows, so that a table is no longer in the order of its ids.
func TestBatchesFindTheirRowsByPrimaryKeyInAShuffledTable(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.NewPool(t, 1, pg.ForRoutine)
	require.NoError(t, pool.Query(`
		INSERT INTO payonce.payments (id, account_key, account, merchant, transaction_id, reference, status, state, source, claimed_at, undeclared)
		SELECT n, 'k', 'k', 'm', 't' || n, '', 'succeeded', 'credited', 'webhook', now(), '' FROM generate_series(1, 20000) n ORDER BY md5(n::text);
		INSERT INTO payonce.ledger_rows (id, account_key, provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt,
			gross, currency, at, personal, confirmed, seen_at)
		SELECT id, 'k', transaction_id, false, 'payment', '', 'succeeded', '', '', '', 1, 'XOF', now(), '', false, now() FROM payonce.payments;
		ANALYZE payonce.payments, payonce.ledger_rows`).Run(ctx))
	const otherScans = `SELECT pg_stat_get_xact_numscans('payonce.payments_by_day'::regclass)
		+ pg_stat_get_xact_numscans('payonce.ledger_rows_account_key_at_id_idx'::regclass)`

	for name, update := range map[string]func(*pg.Tx, Ledger) error{
		"saveDetails": func(tx *pg.Tx, _ Ledger) error {
			return pgtest.Err(saveDetails(ctx, tx, []PaymentDetails{{PaymentID: 1}}))
		},
		"replaceDetails": func(tx *pg.Tx, _ Ledger) error { return replaceDetails(ctx, tx, []PaymentDetails{{PaymentID: 2}}) },
		"Save":           func(_ *pg.Tx, l Ledger) error { return l.Save(ctx, []RowResult{{ID: 3}}) },
		"Add": func(_ *pg.Tx, l Ledger) error {
			return pgtest.Err(l.Add(ctx, []rules.LedgerRow{{ProviderID: "t4", Status: "succeeded", Gross: 2}}, rules.Period{}, time.Now()))
		},
	} {
		require.NoError(t, pool.InTx(ctx, func(tx *pg.Tx) error {
			var before, after int
			ledger, err := openLedger(ctx, tx, "k")
			err = errors.Join(err, tx.Query(otherScans).Scan(ctx, &before), update(tx, ledger), tx.Query(otherScans).Scan(ctx, &after))
			assert.Equal(t, before, after, name)
			return err
		}))
	}
}
