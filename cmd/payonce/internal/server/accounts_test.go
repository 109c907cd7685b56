package server_test

import (
	"log/slog"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// payUndeclared has another site's order of 100 XOF paid into the shop's wallet.
func (r *rig) payUndeclared(reference string) {
	r.t.Helper()
	payment, err := r.wave.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(100)})
	require.NoError(r.t, err)
	_, err = r.wave.Pay(payment.ID)
	require.NoError(r.t, err)
	r.notify("shop", payment.ID)
}

func TestAStrangersPaymentIsHeldAndBlocksNoOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	r.payUndeclared("1042")
	assert.Equal(t, "undeclared", dataOf[wire.Case](t, "case.opened", receive(t, r.shop.events)).Reason)

	link := r.link("1042")
	assert.Equal(t, "pending", r.order("1042").State)
	r.visit(link, simulator.ActionPay, 1)
	assert.EqualValues(t, 5000, dataOf[wire.Payment](t, "payment.succeeded", receive(t, r.shop.events)).Amount.Minor)
	assert.EqualValues(t, 5000, r.order("1042").Credited.Minor)
}

func TestWithoutHoldUndeclaredSuchAPaymentIsCredited(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.file = strings.Replace(r.file, "checks_per_second: 1000", "hold_undeclared: false", 1)
	r.start(server.RoleAll)
	r.link("OURS")
	r.payUndeclared("COUNTER")
	assert.Equal(t, "COUNTER", dataOf[wire.Payment](t, "payment.succeeded", receive(t, r.shop.events)).Reference)
	r.payUndeclared("OURS")
	assert.Equal(t, "undeclared", dataOf[wire.Case](t, "case.opened", receive(t, r.shop.events)).Reason)
}

func TestAnAccountsNameCannotPassToAnotherMerchant(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.start(server.RoleWeb)
	r.pay("shop", "ORD-1")
	r.file = strings.Replace(twoMerchants, "merchants:\n  shop:", "merchants:\n  newcomer:", 1)
	r.set("SHOP_KEY", strings.Repeat("newcomer", 4))
	const cure = "give it a name or a key that was never used"

	p.reloads <- syscall.SIGHUP
	r.await("the refusal", func() bool { return strings.Contains(r.log.String(), cure) })
	assert.Contains(t, r.log.String(), "the old one stays")
	assert.Equal(t, http.StatusUnauthorized, r.call(r.getenv("SHOP_KEY"), "GET /v1/payments", "").status)
	assert.Contains(t, r.call(shopKey, "GET /v1/payments", "").body, "ORD-1")

	c, err := config.Parse("payonce.yaml", []byte(r.file), r.getenv, catalogue.Catalogue{})
	require.NoError(t, err)
	err = (&server.Server{Role: server.RoleWeb, Web: listen(t), Logger: slog.New(slog.DiscardHandler)}).Run(t.Context(), c)
	require.ErrorIs(t, err, sdk.ErrInvalid)
	assert.ErrorContains(t, err, `belongs to merchant "shop", not "newcomer"`)
	assert.ErrorContains(t, err, cure)
}

func TestEveryEventSaysWhetherItsMoneyIsTestMoney(t *testing.T) {
	t.Parallel()
	private := wavetest.Signed()
	private.Credentials.WebhookSecret, private.Credentials.APIKey = "wave_sn_WHS_not_published", "wave_sn_prod_not_published"
	for test, protocol := range map[bool]simulator.Protocol{true: wavetest.Signed(), false: private} {
		r := newRig(t)
		r.wave = r.simulate(protocol)
		r.wave.SetWebhookURL(r.url + "/webhooks/shop")
		p := r.start(server.RoleAll)
		expect := func(eventType string) {
			e := receive(t, r.shop.events)
			assert.Equal(t, []bool{test, test}, []bool{e.Test, dataOf[struct{ Test bool }](t, eventType, e).Test}, eventType)
		}
		id := r.pay("shop", "PAID")
		expect("payment.succeeded")
		assert.Equal(t, test, decode[wire.Refund](t, http.StatusCreated, r.call(shopKey, "POST /v1/refunds", refund("record", "shop", id, ""), "Idempotency-Key", "k")).Test)
		expect("payment.refunded")
		r.payUndeclared("STRANGER")
		expect("case.opened")
		r.visit(r.link("FAILED"), simulator.ActionFail, 1)
		expect("payment.failed")
		r.skip(time.Hour)
		expect("order.expired")
		p.stop()
	}
}
