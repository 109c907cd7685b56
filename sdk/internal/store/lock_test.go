package store

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// lock_payment credits a plain success itself. Whenever it does, package rules
// must have decided the same, field for field.
func TestTheShortcutInSQLAgreesWithTheRules(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)

	shortcuts, reasons := 0, make(map[paytype.Reason]bool)
	for seed := range uint64(1000) {
		require.NoError(t, pool.InTx(t.Context(), func(tx *Tx) error {
			s := situation{t: t, tx: tx, Rand: rand.New(rand.NewPCG(seed, 0)), name: fmt.Sprint("s", seed)}
			policy := rules.Policy{Undeclared: s.setting(), Declares: s.IntN(2) == 0, AllowSeveralPayments: s.rarely()}
			s.check(tx.exec(t.Context(), `UPDATE payonce.installation SET declares = ?`, policy.Declares))
			id, subject := s.build()

			before, found, err := tx.LockPayment(t.Context(), id, subject)
			require.True(t, found, err)
			before.Payment, err = tx.WithTwin(t.Context(), before.Payment)
			require.NoError(t, err)
			want := policy.Decide(before.Order, before.Payment)
			want.CreditedAt, reasons[want.Reason] = moment, true

			after, _, err := tx.locked(t.Context(), tx.Bun.Tx.QueryRowContext(t.Context(), tx.lockSQL, id, subject.AccountKey, subject.TransactionID,
				nil, nil, nil, sql.NullTime{Time: moment, Valid: true}, string(policy.Undeclared), policy.AllowSeveralPayments))
			if err != nil || !after.JustCredited {
				return err
			}
			shortcuts++
			require.Equal(t, paytype.StateReceived, before.State, "seed %d", seed)
			require.Equal(t, want, after.Payment, "seed %d", seed)
			require.Empty(t, before.Order.Needless(want), "seed %d", seed)
			order, err := tx.Order(t.Context(), want.Merchant, want.Reference)
			require.Equal(t, want.Reference != "", order.MarkedPaid, "seed %d", seed)
			return err
		}))
	}
	require.Greater(t, shortcuts, 50)
	require.Len(t, reasons, 8, "the situations must reach a credit and every reason for a hold")
}

// A rule can depend only on these types' fields. Whoever adds one must teach
// situation to vary it, or know that no rule reads it.
func TestTheSituationsCoverWhatRulesCanSee(t *testing.T) {
	t.Parallel()
	fields := func(of reflect.Type) int { return len(reflect.VisibleFields(of)) }
	require.Equal(t, []int{3, 7, 20, 32}, []int{
		fields(reflect.TypeFor[rules.Policy]()), fields(reflect.TypeFor[Order]()), fields(reflect.TypeFor[Declaration]()), fields(reflect.TypeFor[Payment]()),
	})
}

var moment = time.Date(2026, time.March, 14, 10, 30, 0, 0, time.UTC)

// situation writes a random order, under a merchant and accounts of its own.
type situation struct {
	*rand.Rand
	t    *testing.T
	tx   *Tx
	name string
}

func (s situation) rarely() bool { return s.IntN(8) == 0 }

func (s situation) setting() rules.Undeclared {
	return []rules.Undeclared{rules.CreditUndeclared, rules.CreditUndeclared, rules.DefaultUndeclared, rules.HoldUndeclared}[s.IntN(4)]
}

func mostly[T any](s situation, usual T, others ...T) T {
	if s.rarely() {
		return others[s.IntN(len(others))]
	}
	return usual
}

func (s situation) check(_ int64, err error) { require.NoError(s.t, err) }

// build returns a success that waits for a worker.
func (s situation) build() (int64, Subject) {
	ctx, order := s.t.Context(), s.name+"-order"
	subject := Subject{AccountKey: s.name, Account: s.name, TransactionID: s.name + "-paid", Reference: order}

	for i := range []int{0, 0, 1, 1, 1, 1, 2, 3}[s.IntN(8)] {
		reference, startedFor := mostly(s, order, s.name+"-another"), ""
		if s.IntN(2) == 0 {
			reference, startedFor = fmt.Sprint(s.name, "-attempt-", i), reference
			subject.Reference = mostly(s, reference, order)
		}
		s.check(s.tx.exec(ctx, `
			INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, amount, currency,
				token_hash, data, declared_at, expires_at, link, withdrawn_at, lapsed_at)
			VALUES (?0, ?0, ?1, ?2, ?3, ?4, ?5, ?6, '', 'null', ?7, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING`,
			mostly(s, s.name, s.name+"-b"), s.name, []string{subject.TransactionID, subject.TransactionID, "", fmt.Sprint(s.name, "-", i)}[s.IntN(4)],
			reference, startedFor, mostly[int64](s, 5000, 100, 25000), mostly(s, "XOF", "GNF"), moment, mostly(s, "{}", ""),
			bun.NullTime{Time: mostly(s, time.Time{}, moment)}, bun.NullTime{Time: mostly(s, time.Time{}, moment)}))
	}
	if s.IntN(4) == 0 {
		earlier := Payment{Subject: subject, State: mostly(s, paytype.StateCredited, paytype.StateHeld), Amount: 2500 << s.IntN(3), Currency: "XOF"}
		earlier.TransactionID, earlier.Reference, earlier.Refunded = s.name+"-earlier", order, mostly(s, 0, 100, earlier.Amount)
		earlier.DeclaredAmount, earlier.DeclaredCurrency = 7500, "XOF"
		earlier.Receipt = mostly(s, "", subject.TransactionID)
		earlier.ID = s.insert(earlier)
		require.NoError(s.t, s.tx.SavePayment(ctx, earlier))
	}
	if s.rarely() {
		s.check(s.tx.exec(ctx, `INSERT INTO payonce.order_marks (reference, merchant, mark) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
			order, s.name, []string{"paid", "expired"}[s.IntN(2)]))
	}

	subject.Reference = mostly(s, subject.Reference, "")
	p := Payment{
		Subject: subject, State: mostly(s, paytype.StateReceived, paytype.StateDead), Amount: mostly[int64](s, 5000, 100), Currency: mostly(s, "XOF", "GNF", ""),
		Waived: mostly(s, "", paytype.ReasonAmountDiffers, paytype.ReasonOrderAlreadyPaid), Assigned: s.rarely(), Refunded: mostly[int64](s, 0, 50),
	}
	if s.rarely() {
		p.DeclaredAmount, p.DeclaredCurrency = 25000, "XOF"
	}
	return s.insert(p), subject
}

func (s situation) insert(p Payment) (id int64) {
	require.NoError(s.t, s.tx.raw(`
		INSERT INTO payonce.payments (account_key, account, merchant, transaction_id, reference, status, state, waived, amount, currency,
			declared_amount, declared_currency, assigned, refunded, source, claimed_at, receipt, undeclared)
		VALUES (?0, ?0, ?0, ?1, ?2, 'succeeded', ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 'webhook', ?11, ?12, ?13) RETURNING id`,
		p.AccountKey, p.TransactionID, p.Reference, p.State, p.Waived, p.Amount, p.Currency,
		p.DeclaredAmount, p.DeclaredCurrency, p.Assigned, p.Refunded, moment, p.Receipt, s.setting()).Scan(s.t.Context(), &id))
	return id
}
