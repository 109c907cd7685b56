package sdk_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payonce/payonce/sdk"
)

// modelPayment is the truth about one attempt, and what the SDK has been given.
type modelPayment struct {
	id, order, account string
	provider           *stub
	francs             int64

	paid, failed bool

	// hinted means that an authentic webhook has named it without an outcome.
	hinted bool

	// reported means that the SDK was given enough to find the success.
	reported, declared, released, dismissed bool
}

// model plays customers, providers and support against one installation. Each
// run uses new names, and leaves no open work.
type model struct {
	*rig
	run      string
	payments []*modelPayment
	broken   *sync.Map
}

const modelPrice = 5000

func TestModel(t *testing.T) {
	// A fixed seed keeps CI repeatable; the -rapid flags explore further.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
		}
	}
	t.Parallel()
	broken := &sync.Map{}
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		err := credit(ctx, tx, p)
		if _, isBroken := broken.Load(p.TransactionID); isBroken {
			return errors.New("no stock")
		}
		return err
	}), func(r *rig) {
		r.config.RetrySchedule, r.config.Logger = []time.Duration{10 * time.Second}, slog.New(slog.DiscardHandler)
	})

	var runs int
	rapid.Check(t, func(t *rapid.T) {
		runs++
		m := &model{rig: r, run: fmt.Sprintf("run%d-", runs), broken: broken}
		for i := range 4 {
			p := &modelPayment{id: fmt.Sprint(m.run, "T", i), order: fmt.Sprint(m.run, "O", i/3), account: "a", provider: r.a}
			if p.francs = rapid.SampledFrom([]int64{modelPrice, modelPrice, 100}).Draw(t, "francs"); i == 1 {
				p.account, p.provider = "b", r.b
			}
			p.provider.set(p.id, p.order, sdk.StatusPending, p.francs)
			m.payments = append(m.payments, p)
		}
		actions := m.actions()
		for range rapid.IntRange(20, 60).Draw(t, "steps") {
			name := rapid.SampledFrom(slices.Sorted(maps.Keys(actions))).Draw(t, "action")
			actions[name](t, m.payments[rapid.IntRange(0, len(m.payments)-1).Draw(t, "payment")])
			m.checkSafety(t)
		}
		m.checkOutcome(t)
	})
}

func (m *model) actions() map[string]func(*rapid.T, *modelPayment) {
	webhook := func(t *rapid.T, p *modelPayment, h hook, want int) {
		h.id, h.ref, h.amount = p.id, p.order, fmt.Sprint(p.francs)
		p.hinted = p.hinted || h.auth == "stale" || h.status == ""
		require.Equal(t, want, send(m.Client, p.account, h))
	}
	pay := func(_ *rapid.T, p *modelPayment) {
		p.paid = true
		p.provider.set(p.id, p.order, sdk.StatusSucceeded, p.francs)
	}
	return map[string]func(*rapid.T, *modelPayment){
		"pay": pay,
		"fail": func(t *rapid.T, p *modelPayment) {
			if !p.paid {
				p.failed = true
				p.provider.set(p.id, p.order, sdk.StatusFailed, p.francs)
			}
			if p.failed {
				webhook(t, p, hook{status: sdk.StatusFailed}, 200)
			}
		},
		"pay and notify": func(t *rapid.T, p *modelPayment) {
			pay(t, p)
			p.reported = true
			webhook(t, p, hook{status: sdk.StatusSucceeded}, 200)
		},
		"hint": func(t *rapid.T, p *modelPayment) {
			p.reported = p.reported || p.paid
			webhook(t, p, hook{}, 200)
		},
		"forge": func(t *rapid.T, p *modelPayment) {
			webhook(t, p, hook{status: sdk.StatusSucceeded, auth: rapid.SampledFrom([]string{"forged", "stale"}).Draw(t, "auth")}, 401)
		},
		"declare": func(t *rapid.T, p *modelPayment) {
			p.declared = true
			require.NoError(t, m.Client.Expect(t.Context(), sdk.Declaration{Account: p.account, TransactionID: p.id, Reference: p.order, Amount: sdk.XOF(modelPrice)}))
		},
		"return page": func(t *rapid.T, p *modelPayment) {
			payment, err := m.Client.Check(t.Context(), p.account, sdk.Ref{TransactionID: p.id})
			require.NoError(t, err)
			require.Equal(t, p.paid, payment.State != sdk.StateUnpaid && payment.State != sdk.StateFailed, payment.State)
			p.reported = p.reported || p.paid
		},
		"work": func(*rapid.T, *modelPayment) { m.Drain() },
		"poll": func(t *rapid.T, _ *modelPayment) {
			m.jump(rapid.SampledFrom([]time.Duration{10 * time.Second, 20 * time.Minute}).Draw(t, "wait"))
		},
		"break the handler": func(_ *rapid.T, p *modelPayment) { m.broken.Store(p.id, true) },
		"mend the handler":  func(_ *rapid.T, p *modelPayment) { m.broken.Delete(p.id) },
		"decide": func(t *rapid.T, p *modelPayment) {
			for _, open := range m.casesOf(t, p) {
				switch {
				case open.Kind == sdk.CaseFlagged || rapid.IntRange(0, 4).Draw(t, "mood") == 0:
					p.dismissed = p.dismissed || open.Kind != sdk.CaseFlagged
					require.NoError(t, m.Client.Dismiss(t.Context(), open.ID, support))
				case open.Kind == sdk.CaseDead:
					require.NoError(t, m.Client.Retry(t.Context(), open.ID, support))
				default:
					p.released = true
					require.NoError(t, m.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support}))
				}
			}
		},
	}
}

func (m *model) casesOf(t *rapid.T, p *modelPayment) []sdk.Case {
	page, err := m.Client.Cases(t.Context(), sdk.CaseQuery{Search: p.id})
	require.NoError(t, err)
	return page.Items
}

func (m *model) credits() []string {
	return m.strings(`SELECT transaction_id FROM credits WHERE reference LIKE '` + m.run + `%'`)
}

func occurrences(list []string, s string) int {
	return len(slices.DeleteFunc(slices.Clone(list), func(item string) bool { return item != s }))
}

// checkSafety holds after every step.
func (m *model) checkSafety(t *rapid.T) {
	credits, told := m.credits(), m.strings(`SELECT what || ' ' || about FROM told WHERE about LIKE '`+m.run+`%'`)
	unaided := map[string]int{}
	for _, p := range m.payments {
		n := occurrences(credits, p.id)
		require.LessOrEqual(t, n, 1, "%s was credited twice", p.id)
		require.False(t, n == 1 && (!p.paid || p.dismissed), "%s was credited unpaid or dismissed", p.id)
		require.LessOrEqual(t, occurrences(told, "failure "+p.id), 1)
		require.True(t, p.failed || !slices.Contains(told, "failure "+p.id))
		require.LessOrEqual(t, occurrences(told, "expired "+p.order), 1)
		if !p.released {
			unaided[p.order] += n
			require.LessOrEqual(t, unaided[p.order], 1, "%s was paid twice without a person", p.order)
		}
	}
}

// checkOutcome holds once the handlers work and every deadline has passed.
func (m *model) checkOutcome(t *rapid.T) {
	m.broken.Clear()
	for range 3 {
		m.jump(25 * time.Hour)
	}
	m.checkSafety(t)
	credits := m.credits()
	for _, p := range m.payments {
		credited, waiting := slices.Contains(credits, p.id), len(m.casesOf(t, p)) > 0
		if p.paid && (p.reported || p.declared) {
			require.True(t, credited || waiting || p.dismissed, "%s was lost", p.id)
		}
		require.True(t, p.paid || (p.hinted && !p.failed) || !waiting, "%s is unpaid and bothers a person", p.id)
		if credited && p.declared && p.francs != modelPrice && !p.released {
			require.Contains(t, m.story(p.id), "payment flagged", "the underpayment %s went unnoticed", p.id)
		}
	}
	require.Equal(t, m.count(`credits`), len(m.tasksRun()))
	require.Zero(t, m.count(`payonce.jobs WHERE state <> 'dead'`))
}
