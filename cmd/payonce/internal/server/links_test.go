package server_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk/sdktest"
)

type paymentLink struct {
	URL, State string
	Remaining  wire.Money
	Accounts   []string
}

type orderInParts struct {
	State     string
	Remaining wire.Money
	Metadata  map[string]string
	Attempts  []struct {
		TransactionID string `json:"transaction_id"`
	}
}

func francs(n int) string { return fmt.Sprintf(`{"minor": %d, "currency": "XOF"}`, n) }

// linkBody asks for 5,000 francs. more is further fields, each after a comma.
func linkBody(reference, more string) string {
	return fmt.Sprintf(`{"reference": %q, "amount": %s, "description": "Term 1"%s}`, reference, fiveThousand, more)
}

func (r *rig) paymentLink(reference, more string) paymentLink {
	r.t.Helper()
	return decode[paymentLink](r.t, http.StatusCreated, r.call(shopKey, "POST /v1/links", linkBody(reference, more)))
}

func (r *rig) orderInParts(reference string) orderInParts {
	r.t.Helper()
	return decode[orderInParts](r.t, http.StatusOK, r.call(shopKey, "GET /v1/orders/"+reference, ""))
}

// startPart chooses an amount on the page of order TERM-1, and returns the transaction's id.
func (r *rig) startPart(link paymentLink, amount string) string {
	r.t.Helper()
	answer := send(r.t, http.MethodPost, link.URL, "account=shop&amount="+amount, "Content-Type", "application/x-www-form-urlencoded")
	require.Equal(r.t, http.StatusSeeOther, answer.status, answer.body)
	require.Contains(r.t, answer.header.Get("Location"), r.wave.URL())
	attempts := r.orderInParts("TERM-1").Attempts
	return attempts[len(attempts)-1].TransactionID
}

func (r *rig) payPart(id string) {
	r.t.Helper()
	_, err := r.wave.Pay(id)
	require.NoError(r.t, err)
	r.notify("shop", id)
}

// lastPart returns the two events of a part that pays its order, which come in any order.
func (r *rig) lastPart() (part, paid event) {
	r.t.Helper()
	if part, paid = receive(r.t, r.shop.events), receive(r.t, r.shop.events); part.Type == "order.paid" {
		return paid, part
	}
	return part, paid
}

func TestALinkIsPaidInPartsAndItsOrderOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.file = strings.Replace(r.file, "  shop:\n", "  shop:\n    page: {name: Les Manguiers}\n", 1)
	r.file = strings.Replace(r.file, "protocol: wave\n", "protocol: wave\n        label: Wave Dakar\n", 1)
	r.start(server.RoleAll)
	terms, metadata := `, "minimum_part": `+francs(1000)+`, "accounts": ["shop"], "metadata": {"pupil": "42"}`, map[string]string{"pupil": "42"}
	link := r.paymentLink("TERM-1", terms)
	assert.Equal(t, link, r.paymentLink("TERM-1", terms))
	assert.Equal(t, []string{"shop"}, link.Accounts)
	page := send(t, http.MethodGet, link.URL, "").body
	assert.Contains(t, page, "Les Manguiers")
	assert.Contains(t, page, "Wave Dakar")

	tooMuch := r.startPart(link, "4000")
	first := r.startPart(link, "2000")
	r.payPart(first)
	part := dataOf[wire.Payment](t, "payment.part_credited", receive(t, r.shop.events))
	assert.EqualValues(t, 3000, part.Remaining.Minor)
	assert.Equal(t, "42", part.Metadata["pupil"])
	order := r.orderInParts("TERM-1")
	assert.Equal(t, []any{"partly_paid", int64(3000), metadata}, []any{order.State, order.Remaining.Minor, order.Metadata})

	rest := r.startPart(link, "3000")
	r.payPart(tooMuch)
	held := dataOf[wire.Case](t, "case.opened", receive(t, r.shop.events))
	assert.Equal(t, "exceeds_remaining", held.Reason)
	r.payPart(rest)
	last, paid := r.lastPart()
	assert.Zero(t, dataOf[wire.Payment](t, "payment.part_credited", last).Remaining.Minor)
	want := wire.PaidOrder{Reference: "TERM-1", Amount: &wire.Money{Minor: 5000, Currency: "XOF", Decimal: "5000"}, Metadata: metadata, Test: true}
	assert.Equal(t, want, dataOf[wire.PaidOrder](t, "order.paid", paid))

	// The first release shows that the order has been paid since.
	r.payonce("release", "TERM-1", "--why", "an advance on the next term")
	released := receive(t, r.shop.events)
	if released.Type == "case.opened" {
		r.payonce("release", "TERM-1", "--why", "all the same")
		released = receive(t, r.shop.events)
	}
	assert.Equal(t, tooMuch, dataOf[wire.Payment](t, "payment.part_credited", released).TransactionID)
	r.call(shopKey, "POST /v1/refunds", fmt.Sprintf(`{"action": "record", "account": "shop", "transaction_id": %q, "why": "left"}`, first), "Idempotency-Key", "1")
	assert.Equal(t, metadata, dataOf[wire.Refund](t, "payment.refunded", receive(t, r.shop.events)).Metadata)
	assert.Empty(t, r.shop.events)
	assert.NotContains(t, r.log.String(), path.Base(link.URL))

	assert.Len(t, decode[struct{ Payments []any }](t, 0, reply{body: r.payonce("list", "--json")}).Payments, 3)
	assert.Equal(t, 3, strings.Count(r.payonce("export"), ",TERM-1,"))
}

func TestAPaidOrderKeepsItsEventsIDAfterARestore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.start(server.RoleAll)
	defer p.stop()
	payWhole := func() string {
		r.payPart(r.startPart(r.paymentLink("TERM-1", `, "minimum_part": `+francs(1000)), "5000"))
		_, paid := r.lastPart()
		require.Equal(t, "order.paid", paid.Type)
		return paid.id()
	}
	before := payWhole()
	r.set("DATABASE_URL", sdktest.NewServers(t).DatabaseURL)
	r.reload(p)
	assert.Equal(t, before, payWhole())
}

func TestEachLinkOfAnOrderExpiresUnderItsOwnID(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	expire := func() string {
		r.paymentLink("TERM-1", fmt.Sprintf(`, "metadata": {"pupil": "42"}, "expires_at": %q`, r.now().Add(time.Minute).Format(time.RFC3339)))
		r.skip(2 * time.Minute)
		e := receive(t, r.shop.events)
		assert.Equal(t, "42", dataOf[wire.ExpiredOrder](t, "order.expired", e).Metadata["pupil"])
		return e.id()
	}
	assert.NotEqual(t, expire(), expire())
}

func TestALinkIsItsMerchantsAndItsRefusalsNameTheField(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	r.paymentLink("TERM-1", "")
	checkout := func(more string) string {
		return `{"account": "shop", "reference": "ORD-1", "return_url": "https://shop.example", "amount": ` + fiveThousand + more + `}`
	}
	for _, c := range []struct{ route, body, code, detail string }{
		{"links", linkBody("TERM-1", `, "minimum_part": `+francs(1000)), "declaration_conflict", "has a link for 5000 XOF"},
		{"links", linkBody("B", `, "minimum_part": `+francs(6000)), "invalid", "minimum_part must be between zero and amount"},
		{"links", linkBody("B", `, "expires_at": "2020-01-01T00:00:00Z"`), "invalid", "expires_at must be in the future"},
		{"links", linkBody("B", `, "metadata": {"": "x"}`), "invalid", "metadata must have keys"},
		{"links", linkBody("B", `, "accounts": ["shop"`+strings.Repeat(`, "shop"`, 50)+`]`), "invalid", "accounts "},
		{"links", linkBody("B", `, "accounts": ["rival"]`), "unknown_account", `"rival"`},
		{"links", linkBody("..", ""), "invalid", "reference must not be"},
		{"checkouts", checkout(`, "total": ` + francs(4000)), "invalid", "total must be at least amount"},
		{"checkouts", checkout(`, "total": null`), "invalid", "total: must not be null"},
	} {
		answer := r.call(shopKey, "POST /v1/"+c.route, c.body)
		problem := decode[api.Problem](t, answer.status, answer)
		assert.Equal(t, c.code, problem.Code, c.body)
		assert.Contains(t, problem.Detail, c.detail)
	}
	assert.Equal(t, http.StatusCreated, r.call(shopKey, "POST /v1/checkouts", checkout(`, "metadata": {"cart": "7"}, "total": `+francs(9000))).status)
	order := r.orderInParts("ORD-1")
	assert.Equal(t, []any{int64(9000), "7"}, []any{order.Remaining.Minor, order.Metadata["cart"]})

	list := func(key string) []paymentLink {
		return decode[struct{ Items []paymentLink }](t, http.StatusOK, r.call(key, "GET /v1/links", "")).Items
	}
	assert.Empty(t, list(rivalKey))
	assert.Equal(t, http.StatusNotFound, r.call(rivalKey, "POST /v1/orders/TERM-1/cancel", "").status)
	assert.Equal(t, "open", list(shopKey)[0].State)
	assert.Equal(t, http.StatusOK, r.call(shopKey, "POST /v1/orders/TERM-1/cancel", "").status)
	assert.Equal(t, "cancelled", list(shopKey)[0].State)
}

func TestALinkThatNamesNoAccountOffersThemAll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	for i, none := range []string{"[]", "null"} {
		link := r.paymentLink(fmt.Sprint("TERM-", i), `, "accounts": `+none)
		assert.Empty(t, link.Accounts)
		assert.Contains(t, send(t, http.MethodGet, link.URL, "").body, `value="shop"`)
	}
}
