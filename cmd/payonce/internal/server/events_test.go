package server_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestAnEventIsSignedWithEverySecret(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	keys := []string{strings.Repeat("n", 24), "0123456789abcdef0123456789abcdef"}
	r.set("NEXT_EVENT_SECRET", "whsec_"+base64.StdEncoding.EncodeToString([]byte(keys[0])))
	r.start(server.RoleAll)
	r.pay("shop", "<é>")
	e := receive(t, r.shop.events)
	var want []string
	for _, key := range keys {
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", e.id(), e.header.Get("Webhook-Timestamp"), e.body)
		want = append(want, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	assert.Equal(t, want, strings.Split(e.header.Get("Webhook-Signature"), " "))
}

// The worst backup is an empty database.
func TestAnEventKeepsItsIDAfterARestore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.start(server.RoleAll)
	id := r.pay("shop", "ORD-1")
	before := receive(t, r.shop.events)

	r.set("DATABASE_URL", sdktest.NewServers(t).DatabaseURL)
	r.reload(p)
	defer p.stop()
	r.pay("shop", "TAKES-THE-SERIAL-IDS")
	for dataOf[wire.Payment](t, "payment.succeeded", receive(t, r.shop.events)).Reference == "ORD-1" {
		continue
	}
	r.call(shopKey, "POST /v1/declarations", fmt.Sprintf(`{"account": "shop", "reference": "ORD-1", "transaction_id": %q, "amount": %s}`, id, fiveThousand))
	r.notify("shop", id)
	assert.Equal(t, before.id(), receive(t, r.shop.events).id())
}

func TestACaseThatOpensAgainHasANewIDThatARestoreKeeps(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.start(server.RoleAll)
	undeclared, err := r.wave.Create(simulator.Order{Reference: "STRANGER", Amount: sdk.XOF(1)})
	require.NoError(t, err)
	_, err = r.wave.Pay(undeclared.ID)
	require.NoError(t, err)
	holdTwice := func() []string {
		r.notify("shop", undeclared.ID)
		first := receive(t, r.shop.events)
		r.payonce("dismiss", dataOf[wire.Case](t, "case.opened", first).ID, "--why", "not ours")
		r.payonce("reopen", "STRANGER", "--why", "ours after all")
		return []string{first.id(), receive(t, r.shop.events).id()}
	}
	before := holdTwice()
	assert.NotEqual(t, before[0], before[1])
	r.await("the deliveries to be noted", func() bool { return r.order("STRANGER").EventsDelivered })

	r.set("DATABASE_URL", sdktest.NewServers(t).DatabaseURL)
	r.reload(p)
	defer p.stop()
	r.pay("shop", "TAKES-THE-SERIAL-IDS")
	receive(t, r.shop.events)
	assert.Equal(t, before, holdTwice())
}

func TestFailuresAndEachExpiryAreTold(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	ids := map[string]bool{}
	for range 2 {
		r.visit(r.link("ORD-1"), simulator.ActionFail, 1)
		failed := receive(t, r.shop.events)
		assert.Equal(t, "ORD-1", dataOf[wire.Payment](t, "payment.failed", failed).Reference)
		r.skip(time.Hour)
		expired := receive(t, r.shop.events)
		assert.Equal(t, "ORD-1", dataOf[wire.ExpiredOrder](t, "order.expired", expired).Reference)
		ids[failed.id()], ids[expired.id()] = true, true
	}
	assert.Len(t, ids, 4)
}

func TestAShopThatIsDownForADayGetsEveryEventAfterwards(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	r.start(server.RoleAll)
	r.shop.refuse(answering(http.StatusBadGateway))
	references := []string{"ORD-1", "ORD-2", "ORD-3"}
	for _, reference := range references {
		r.pay("shop", reference)
	}
	// Each event is tried as often as the schedule allows in that day.
	waiting := map[string]bool{}
	for attempt, end := 1, r.now().Add(24*time.Hour); ; attempt++ {
		var latest time.Time
		for _, reference := range references {
			r.await("another attempt", func() bool {
				open := r.order(reference).UndeliveredEvents
				return len(open) == 1 && open[0].Attempts >= attempt
			})
			open := r.order(reference).UndeliveredEvents[0]
			if waiting[open.ID] = true; open.NextAttemptAt.After(latest) {
				latest = open.NextAttemptAt
			}
		}
		if r.now().After(end) {
			break
		}
		r.skip(latest.Sub(r.now()))
	}

	paid := r.order("ORD-1")
	assert.Equal(t, "paid", paid.State)
	assert.False(t, paid.EventsDelivered)
	assert.Contains(t, paid.UndeliveredEvents[0].LastError, "payment.succeeded was not delivered: the shop answered 502")
	assert.Contains(t, r.payonce("show", "ORD-1"), "The shop has not been told yet")
	assert.Contains(t, r.open(r.signIn("reader"), "/search?q=ORD-1").body, "The shop has not been told yet")
	assert.Contains(t, r.open(r.signIn("reader"), "/").body, "3 events keep failing")
	assert.Regexp(t, `problem +events +shop, with 3 events undelivered: attempt \d+: payment.succeeded was not delivered: the shop answered 502`, r.doctor())

	r.shop.refuse(nil)
	r.skip(4 * time.Hour)
	for range references {
		delete(waiting, receive(t, r.shop.events).id())
	}
	assert.Empty(t, waiting, "each event kept its id")
	r.await("the delivery to be noted", func() bool { return r.order("ORD-1").EventsDelivered })
	assert.NotContains(t, r.payonce("show", "ORD-1"), "told")
	r.await("doctor's finding to end", func() bool { return !strings.Contains(r.doctor(), "undelivered") })
}

func TestGoneMakesACaseThatCanBeSentAgain(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	r.start(server.RoleAll)
	r.shop.refuse(answering(http.StatusGone))
	r.pay("shop", "ORD-1")
	r.await("the event, and the event about its case, to be given up", func() bool {
		open := r.order("ORD-1").UndeliveredEvents
		return len(open) == 2 && open[1].CaseID != ""
	})
	open := r.order("ORD-1").UndeliveredEvents
	assert.Equal(t, []string{"payment.succeeded", "case.opened"}, []string{open[0].Type, open[1].Type})
	assert.Contains(t, r.payonce("show", "ORD-1"), "The shop was never told")

	r.shop.refuse(nil)
	retry := func(user string) int {
		return r.submit("/console/cases/"+open[0].CaseID+"/retry", map[string][]string{"why": {"mended"}}, "Cookie", r.signIn(user)).status
	}
	assert.Equal(t, []int{403, 403, 303}, []int{retry("reader"), retry("cashier"), retry("helper")})
	assert.Equal(t, open[0].ID, receive(t, r.shop.events).id())
	assert.Equal(t, 3, r.shop.tries(), "the second case sent no event")
}

func TestARedirectIsAFailureAndRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	r.shop.refuse(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Retry-After", "3600")
		http.Redirect(w, request, r.rival.URL, http.StatusTemporaryRedirect)
	})
	r.pay("shop", "ORD-1")
	r.await("an attempt", func() bool {
		open := r.order("ORD-1").UndeliveredEvents
		return len(open) == 1 && open[0].Attempts == 1
	})
	assert.WithinDuration(t, r.now().Add(63*time.Minute), r.order("ORD-1").UndeliveredEvents[0].NextAttemptAt, 4*time.Minute)
	assert.Zero(t, r.rival.tries())
}

func TestAShopThatHangsDelaysNoOtherOnceACallHasTimedOut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	mended := make(chan struct{})
	defer close(mended)
	r.shop.refuse(func(http.ResponseWriter, *http.Request) { <-mended })
	for i := range 60 {
		r.pay("shop", fmt.Sprint("ORD-", i))
	}
	r.await("every sender to hang", func() bool { return r.shop.tries() >= 20 })
	r.pay("rival", "ORD-1")
	receive(t, r.rival.events)
	assert.LessOrEqual(t, r.shop.tries(), 30, "after its first calls, the shop has half of the places")
}

func TestAWorkerCreditsNoMerchantThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	r.file, _, _ = strings.Cut(twoMerchants, "  rival:")
	worker := r.start(server.RoleWorker)
	r.pay("rival", "ORD-1")
	r.await("the refusal", func() bool { return strings.Contains(r.log.String(), "is not in this worker's config") })
	require.Contains(t, r.call(rivalKey, "GET /v1/payments", "").body, `"state":"received"`)

	r.file = twoMerchants
	r.reload(worker)
	r.skip(time.Minute)
	assert.Equal(t, "payment.succeeded", receive(t, r.rival.events).Type)
}
