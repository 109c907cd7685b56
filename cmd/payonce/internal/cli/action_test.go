package cli_test

import (
	"fmt"
	"os/user"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestNoActionCreditsASettledPaymentAgain(t *testing.T) {
	t.Parallel()
	provider := &plainProvider{}
	s := newShop(t, sdk.Account{Name: "plain", Provider: provider, ChecksPerSecond: 1e6})
	for id, reference := range map[string]string{"tx-dead": "DEAD", "tx-task": "TASK", "tx-plain": "PLAIN"} {
		s.declare(id, reference, 5000)
	}
	require.NoError(t, s.Client.Expect(t.Context(), sdk.Declaration{Account: "plain", TransactionID: "tx-odd", Reference: "ODD", Amount: sdk.XOF(5000)}))
	s.payAndDie("tx-dead", "DEAD", "out of stock")
	s.taskError.Store(new("mail server is down"))
	s.pay("tx-task", "TASK", 5000)
	s.taskError.Store(nil)
	provider.broken.Store(true)
	s.notify("plain", paid("tx-odd", "ODD", sdk.XOF(5000)))
	provider.broken.Store(false)
	s.notify("plain", paid("tx-odd", "ODD", sdk.XOF(5000)))
	s.pay("tx-plain", "PLAIN", 5000)
	s.declare("tx-held", "HELD", 9000)
	s.pay("tx-held", "HELD", 5000)

	transactions := []string{"tx-dead", "tx-held", "tx-task", "tx-odd", "tx-plain"}
	names := append([]string{"DEAD", "HELD"}, transactions...)
	for _, c := range s.cases() {
		names = append(names, c.ID)
	}
	require.Len(t, s.cases(), 4)

	for _, args := range [][]string{{"retry", "DEAD"}, {"release", "HELD"}, {"retry", "TASK"}, {"reprocess", "ODD"}} {
		var operators sync.WaitGroup
		codes := make([]int, 3)
		for i := range codes {
			operators.Go(func() {
				codes[i] = s.try(t.Context(), append(args, "--why", "a race")...).code
			})
		}
		operators.Wait()
		assert.ElementsMatch(t, []int{0, 3, 3}, codes, args)
	}
	s.Drain()

	for _, name := range names {
		for _, action := range []string{"retry", "release", "reprocess", "dismiss"} {
			assert.Equal(t, 3, s.try(t.Context(), action, name, "--why", "again").code, "%s %s", action, name)
		}
	}
	s.run(t, 0, "retry", "--all")
	s.run(t, 0, "reprocess", "--all")
	s.run(t, 7, "check", "test", "tx-plain")
	s.run(t, 7, "check", "test", "PLAIN", "--reference")
	s.Drain()

	for _, id := range transactions {
		assert.Equal(t, []int64{5000}, s.credits(id), id)
	}
}

func TestDecisionsAreOnRecord(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("tx-1", "ORD-1", 5000)
	s.pay("tx-2", "ORD-1", 5000)
	s.payAndDie("tx-3", "ORD-3", "out of stock")

	assert.Contains(t, s.run(t, 2, "dismiss", "tx-2").stderr, "--why is required")
	assert.Contains(t, s.run(t, 2, "dismiss", "tx-2", "--why", " ").stderr, "--why is empty")
	assert.Contains(t, s.run(t, 3, "retry", "tx-2").stderr, "is held, not dead")
	s.run(t, 0, "dismiss", "tx-2", "--dry-run")
	s.run(t, 0, "dismiss", "tx-2", "--by", "support-1", "--why", "refunded")
	assert.Contains(t, s.run(t, 0, "retry", "ORD-3", "--why", "restocked").stderr, "No worker is alive")
	s.Drain()

	operator, err := user.Current()
	require.NoError(t, err)
	type event = struct{ Kind, Verdict, By, Detail string }
	assert.Contains(t, decode[shown](t, s.run(t, 0, "show", "tx-2", "--json")).Events, event{"decision", "dismissed", "support-1", "refunded"})
	assert.Contains(t, decode[shown](t, s.run(t, 0, "show", "tx-3", "--json")).Events, event{"decision", "retried", operator.Username, "restocked"})
	assert.Empty(t, s.credits("tx-2"))
	assert.Contains(t, s.run(t, 0, "show", "R-tx-2").firstLine(), "was dismissed (support-1: refunded). Another payment was credited")
}

func TestAmbiguousIDDoesNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i := range 3 {
		s.pay(fmt.Sprint("tx-", i), "ORD-1", 5000)
	}
	held := s.cases()
	require.Len(t, held, 2)

	o := s.run(t, 4, "release", "ORD-1", "--why", "x")
	assert.Contains(t, o.stderr, held[0].ID)
	assert.Contains(t, o.stderr, held[1].ID)
	s.run(t, 2, "release", "", "--why", "x")

	// An order may be named like a case, or nearly.
	s.pay("tx-lookalike", held[0].ID, 5000)
	s.run(t, 4, "release", held[0].ID, "--why", "x")
	s.run(t, 3, "release", held[0].ID+"0", "--why", "x")
	assert.Equal(t, held, s.cases())

	s.run(t, 0, "release", "--case", held[0].ID, "--why", "x")
	assert.Equal(t, held[1:], s.cases())
}

func TestBulkRetry(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.payAndDie("tx-1", "ORD-1", "connection refused")
	s.payAndDie("tx-2", "ORD-2", "connection refused")
	s.payAndDie("tx-3", "ORD-3", "out of stock")

	assert.Contains(t, s.run(t, 0, "retry", "--all", "--dry-run").stdout, "3 cases would be retried")
	assert.Contains(t, s.run(t, 0, "retry", "--all", "--to", "2020-01-01").stdout, "Nothing to retry")
	assert.Contains(t, s.run(t, 0, "retry", "--all", "--from", "2999-01-01").stdout, "Nothing to retry")
	assert.Len(t, s.cases(), 3)

	report := decode[struct{ Results []struct{ Result string } }](t, s.run(t, 0, "retry", "--all", "--error", "refused", "--json"))
	assert.Equal(t, []struct{ Result string }{{"done"}, {"done"}}, report.Results)
	s.Drain()
	assert.Len(t, s.credits("tx-1"), 1)
	assert.Len(t, s.credits("tx-2"), 1)
	assert.Empty(t, s.credits("tx-3"))
}

func TestBulkReprocessGoesPastARefusal(t *testing.T) {
	t.Parallel()
	provider := &plainProvider{}
	// Without Mask, a webhook's body is not kept.
	s := newShop(t, sdk.Account{Name: "plain", Provider: provider}, sdk.Account{Name: "unkept", Provider: struct{ sdk.Provider }{provider}})
	s.post("unkept", "not JSON")
	provider.broken.Store(true)
	s.notify("plain", paid("tx-1", "ORD-1", sdk.XOF(5000)))
	provider.broken.Store(false)

	assert.Contains(t, s.run(t, 1, "reprocess", "--all").stderr, "1 case could not be reprocessed")
	s.Drain()
	assert.Equal(t, []int64{5000}, s.credits("tx-1"))
}

func TestReleaseOfAnUnconfirmedPayment(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "plain", Provider: &plainProvider{}})
	s.post("plain", `{"Reference": "ORD-1"}`)
	s.Drain()
	s.Clock.Add(25 * time.Hour)
	s.Drain()

	release := []string{"release", "ORD-1", "--why", "seen in the dashboard"}
	assert.Contains(t, s.run(t, 2, release...).stderr, "--amount is required")
	assert.Contains(t, s.run(t, 2, append(release, "--amount", "5000")...).stderr, "--transaction-id is required")
	release = append(release, "--transaction-id", "tx-1", "--amount")
	for _, wrong := range []string{"5.000", "5,000", "50.5", "-1", "0"} {
		s.run(t, 2, append(release, wrong)...)
	}
	assert.Contains(t, s.run(t, 2, append(release, "5000", "--currency", "XYZ")...).stderr, "ISO 4217")
	s.run(t, 0, append(release, "5 000", "--currency", "CFA")...)
	s.notify("plain", paid("tx-1", "ORD-1", sdk.XOF(5000)))
	s.Drain()
	assert.Equal(t, []int64{5000}, s.credits("tx-1"))
}

func TestCheck(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "locked", Provider: &plainProvider{statusErr: sdk.ErrCredentials}})
	s.SetStatus(paid("tx-queued", "QUEUED", sdk.XOF(100)))
	assert.Contains(t, s.run(t, 7, "check", "test", "tx-queued").stderr, "no worker is alive")
	s.Drain()
	assert.Equal(t, []int64{100}, s.credits("tx-queued"))

	s.declare("tx-1", "ONE", 5000)
	s.declare("tx-2a", "TWO", 5000)
	s.declare("tx-2b", "TWO", 5000)
	// The worker's clock stands still, so it must be ahead of every request.
	s.Clock.Add(10 * time.Minute)
	s.Drain()
	s.startWorker(s.Client, s.worker)
	check := func(code int, args ...string) outcome {
		return s.run(t, code, append([]string{"check", "--wait", "20s"}, args...)...)
	}

	assert.Contains(t, check(0, "test", "ONE").firstLine(), "not found")
	s.SetStatus(paid("tx-1", "ONE", sdk.XOF(5000)))
	assert.Contains(t, check(0, "test", "ONE").stdout, "succeeded\nPaid and credited")
	assert.Equal(t, []int64{5000}, s.credits("tx-1"))

	s.SetStatus(paid("tx-2b", "TWO", sdk.XOF(5000)))
	assert.Contains(t, check(0, "test", "TWO").stdout, "not found\nThe provider's answer: succeeded\nPaid and credited")
	s.SetStatus(paid("tx-3", "UNSEEN", sdk.XOF(300)))
	assert.Equal(t, "held", decode[shown](t, check(0, "test", "UNSEEN", "--reference", "--json")).Outcome)

	assert.NotContains(t, check(0, "test", "tx-1").stdout, "contradicts")
	s.SetStatus(paid("tx-1", "ONE", sdk.XOF(50)))
	assert.Regexp(t, `(?s)The provider's answer: succeeded.*The provider contradicts.*a case is open.*says 50 XOF.*Next: .*payonce dismiss case-`, check(0, "test", "tx-1").stdout)
	assert.Contains(t, s.run(t, 0, "show", "ONE").firstLine(), "The provider contradicts")
	assert.Contains(t, check(7, "locked", "tx-9").stderr, "credentials refused")
	check(3, "wave", "tx-1")
}
