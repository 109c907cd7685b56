package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/internal/scratch"
)

func (r *rig) refund(action, id, key string) wire.Refund {
	r.t.Helper()
	return decode[wire.Refund](r.t, http.StatusCreated, r.call(shopKey, "POST /v1/refunds", refund(action, "shop", id, ""), "Idempotency-Key", key))
}

func TestARefusedRefundIsToldAndItsKeyNeverMovesMoney(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	id := r.pay("shop", "ORD-1")
	receive(t, r.shop.events)
	r.wave.SetBooks(simulator.BookOptions{RefuseRefunds: true})
	var refusals []string
	for _, key := range []string{"a", "b"} {
		r.refund("request", id, key)
		e := receive(t, r.shop.events)
		assert.Equal(t, "refund_refused", dataOf[wire.Case](t, "case.opened", e).Reason)
		refusals = append(refusals, e.id())
	}
	assert.NotEqual(t, refusals[0], refusals[1])

	r.wave.SetBooks(simulator.BookOptions{})
	assert.Equal(t, []string{"refused", "refused"}, []string{r.refund("request", id, "a").State, r.refund("request", id, "b").State})
	assert.Empty(t, r.wave.Refunds(id))
	r.refund("request", id, "c")
	assert.Equal(t, "payment.refunded", receive(t, r.shop.events).Type)
	assert.Len(t, r.wave.Refunds(id), 1)
}

func TestAnIdempotencyKeyNamesOneRequestOfItsMerchant(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	id, other := r.pay("shop", "ORD-1"), r.pay("shop", "ORD-2")
	receive(t, r.shop.events)
	receive(t, r.shop.events)
	r.wave.SetBooks(simulator.BookOptions{RefuseRefunds: true})
	r.refund("request", id, "r")
	require.Equal(t, "case.opened", receive(t, r.shop.events).Type)

	const part = `, "amount": {"minor": 100, "currency": "XOF"}`
	send := func(body, key string) reply { return r.call(shopKey, "POST /v1/refunds", body, "Idempotency-Key", key) }
	for _, body := range []string{refund("record", "shop", id, ""), refund("record", "shop", id, part), refund("request", "shop", other, ""), refund("record", "shop", other, "")} {
		assert.Equal(t, "not_refundable", decode[api.Problem](t, http.StatusConflict, send(body, "r")).Code, body)
	}
	assert.Equal(t, "refused", r.refund("request", id, "r").State)

	decode[wire.Refund](t, http.StatusCreated, send(refund("record", "shop", id, part), "cash"))
	for _, body := range []string{refund("record", "shop", other, part), refund("request", "shop", other, "")} {
		assert.Equal(t, "not_refundable", decode[api.Problem](t, http.StatusConflict, send(body, "cash")).Code, body)
	}
}

func TestARefundHasOneEventIDHoweverItIsLearntOfAndEachRestoreItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	shop, rival, _ := strings.Cut(twoMerchants, "  rival:")
	r.file = shop + "        read_ledger: true\n  rival:" + rival
	r.start(server.RoleWeb)
	worker := r.start(server.RoleWorker)
	id := r.pay("shop", "ORD-1")
	receive(t, r.shop.events)
	r.await("the delivery to be noted", func() bool { return r.order("ORD-1").EventsDelivered })
	require.NoError(t, scratch.BackUp(t.Context(), r.getenv("DATABASE_URL")))
	r.refund("record", id, "first")
	told := receive(t, r.shop.events)
	require.Equal(t, "payment.refunded", told.Type)

	var restores []string
	for _, learn := range []func(){
		func() { r.refund("record", id, "another key") },
		func() {
			_, err := r.wave.RefundInPortal(id, 0)
			require.NoError(t, err)
			r.payonce("reconcile", "shop", "--from", r.now().AddDate(0, 0, -1).UTC().Format(time.DateOnly), "--to", r.now().UTC().Format(time.DateOnly))
		},
	} {
		worker.stop()
		require.NoError(t, scratch.Restore(t.Context(), r.getenv("DATABASE_URL")))
		worker = r.start(server.RoleWorker)
		e := receive(t, r.shop.events)
		restore := dataOf[wire.Case](t, "case.opened", e)
		assert.Equal(t, "restored", restore.Reason)
		assert.True(t, restore.Until.After(restore.Since))
		restores = append(restores, e.id())

		learn()
		assert.Equal(t, told.id(), receive(t, r.shop.events).id())
	}
	assert.NotEqual(t, restores[0], restores[1])
}

func TestTwoEventsOfAPaymentThatAreGivenUpAreTwoCases(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	r.shop.refuse(answering(http.StatusGone))
	id := r.pay("shop", "ORD-1")
	r.refund("record", id, "k")
	r.await("both events, and those of their cases", func() bool { return len(r.order("ORD-1").UndeliveredEvents) == 4 })
	ids := map[string]bool{}
	for _, e := range r.order("ORD-1").UndeliveredEvents {
		ids[e.ID] = true
	}
	assert.Len(t, ids, 4)
}
