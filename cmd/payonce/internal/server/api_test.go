package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk"
)

type order struct {
	State             string
	Credited          wire.Money
	Refunds           []wire.Refund
	EventsDelivered   bool `json:"events_delivered"`
	UndeliveredEvents []struct {
		ID, Type      string
		Attempts      int
		LastError     string    `json:"last_error"`
		NextAttemptAt time.Time `json:"next_attempt_at"`
		CaseID        string    `json:"case_id"`
	} `json:"undelivered_events"`
}

func (r *rig) order(reference string) order {
	r.t.Helper()
	return decode[order](r.t, http.StatusOK, r.call(shopKey, "GET /v1/orders/"+url.PathEscape(reference), ""))
}

func checkout(reference string) string {
	return fmt.Sprintf(`{"account": "shop", "reference": %q, "amount": %s, "return_url": "https://shop.example/thanks"}`, reference, fiveThousand)
}

func (r *rig) link(reference string) string {
	r.t.Helper()
	return decode[struct{ URL string }](r.t, http.StatusCreated, r.call(shopKey, "POST /v1/checkouts", checkout(reference))).URL
}

func (r *rig) visit(link string, action simulator.Action, webhooks int) {
	r.t.Helper()
	_, err := r.wave.Visit(r.t.Context(), link, simulator.Visit{Action: action, Webhooks: webhooks})
	require.NoError(r.t, err)
}

func refund(action, account, id, more string) string {
	return fmt.Sprintf(`{"action": %q, "account": %q, "transaction_id": %q, "why": "returned"%s}`, action, account, id, more)
}

func TestAPurchaseWhoseWebhookIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	const reference = "2026/é 7?"
	link := r.link(reference)
	asFloat := strings.Replace(checkout(reference), "5000", "5000.0", 1)
	assert.Contains(t, r.call(shopKey, "POST /v1/checkouts", asFloat).body, link)
	r.visit(link, simulator.ActionPay, 0)
	assert.Equal(t, "pending", r.order(reference).State)

	checked := decode[order](t, http.StatusOK, r.call(shopKey, "GET /v1/orders/"+url.PathEscape(reference)+"?refresh=true", ""))
	assert.Equal(t, "paid", checked.State)
	assert.False(t, checked.EventsDelivered, "no worker has made the event yet")

	r.start(server.RoleWorker)
	payment := dataOf[wire.Payment](t, "payment.succeeded", receive(t, r.shop.events))
	assert.Equal(t, reference, payment.Reference)
	assert.Equal(t, &wire.Money{Minor: 5000, Currency: "XOF", Decimal: "5000"}, payment.Amount)
	r.await("the delivery to be noted", func() bool { return r.order(reference).EventsDelivered })
	for route, body := range map[string]string{"POST /v1/checkouts": checkout(reference), "POST /v1/orders/" + url.PathEscape(reference) + "/cancel": ""} {
		assert.Equal(t, "already_paid", decode[api.Problem](t, http.StatusConflict, r.call(shopKey, route, body)).Code)
	}
}

func TestAnExpiredOrderIsNotCalledUnpaidWhileItsProviderIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	r.declared(r.wave, shopKey, "shop", "ORD-1")
	r.skip(2 * time.Hour)
	r.await("the order to expire", func() bool { return r.order("ORD-1").State == "expired" })
	type answer struct{ State, Waiting, Situation, Unanswered string }
	refresh := func() answer {
		return decode[answer](t, http.StatusOK, r.call(shopKey, "GET /v1/orders/ORD-1?refresh=true", ""))
	}
	require.Equal(t, "expired", refresh().Situation)

	r.wave.SetFaults(simulator.Faults{Down: true})
	assert.Equal(t, answer{State: "pending", Waiting: "provider_down", Situation: "no_answer", Unanswered: "provider_down"}, refresh())
}

func TestRefundsTakeEffectOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	whole, parts := r.pay("shop", "WHOLE"), r.pay("shop", "PARTS")
	receive(t, r.shop.events)
	receive(t, r.shop.events)

	const part = `, "amount": {"minor": 2000, "currency": "XOF", "decimal": "2000"}`
	ids := map[string]bool{}
	for _, step := range []struct {
		key, body string
		kept      int64
	}{{"w", refund("request", "shop", whole, ""), 0}, {"a", refund("record", "shop", parts, part), 3000}, {"b", refund("record", "shop", parts, part), 1000}} {
		first := decode[wire.Refund](t, http.StatusCreated, r.call(shopKey, "POST /v1/refunds", step.body, "Idempotency-Key", step.key))
		again := decode[wire.Refund](t, http.StatusCreated, r.call(shopKey, "POST /v1/refunds", step.body, "Idempotency-Key", step.key))
		e := receive(t, r.shop.events)
		told := dataOf[wire.Refund](t, "payment.refunded", e)
		assert.Equal(t, []string{first.ID, first.ID}, []string{again.ID, told.ID})
		assert.Equal(t, step.kept, told.Kept.Minor)
		ids[e.id()] = true
	}
	assert.Len(t, ids, 3)
	assert.Equal(t, "refunded", r.order("WHOLE").State)
	assert.Len(t, r.order("PARTS").Refunds, 2)
	tooMuch := r.call(shopKey, "POST /v1/refunds", refund("record", "shop", parts, part), "Idempotency-Key", "c")
	assert.Equal(t, "not_refundable", decode[api.Problem](t, http.StatusConflict, tooMuch).Code)
}

func TestListsArePaged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	for i := range 3 {
		r.pay("shop", fmt.Sprint("ORD-", i))
	}
	type page struct {
		Items []wire.Payment
		Next  string
	}
	first := decode[page](t, http.StatusOK, r.call(shopKey, "GET /v1/payments?limit=2", ""))
	second := decode[page](t, http.StatusOK, r.call(shopKey, "GET /v1/payments?limit=2&cursor="+first.Next, ""))
	assert.Equal(t, []string{"ORD-2", "ORD-1", "ORD-0"}, wire.List(append(first.Items, second.Items...), func(p wire.Payment) string { return p.Reference }))
	assert.Empty(t, second.Next)
	assert.Len(t, decode[page](t, http.StatusOK, r.call(shopKey, "GET /v1/payments?state=received", "")).Items, 3)
	assert.JSONEq(t, `{"items": []}`, r.call(shopKey, "GET /v1/payments?until=2020-01-01T00:00:00Z", "").body)
}

func TestABadRequestIsAProblemThatNamesItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	r.declared(r.wave, shopKey, "shop", "ORD-1")
	good := checkout("ORD-2")
	edit := func(old, changed string) string { return strings.Replace(good, old, changed, 1) }
	for _, test := range []struct {
		route, body  string
		status       int
		code, detail string
	}{
		{"POST /v1/checkouts", edit("5000", "50.5"), 422, "invalid", "amount.minor"},
		{"POST /v1/checkouts", edit("5000", `"5000"`), 422, "invalid", "amount.minor"},
		{"POST /v1/checkouts", edit("XOF", "FCFA"), 422, "invalid", "amount.currency must be an upper-case ISO 4217 code"},
		{"POST /v1/checkouts", edit("https:", "http:"), 422, "invalid", "return_url "},
		{"POST /v1/checkouts", edit("{", `{"colour": "red", `), 422, "invalid", "colour"},
		{"POST /v1/checkouts", edit("ORD-2", `a\u0000`), 422, "invalid", "reference: contains a NUL"},
		{"POST /v1/checkouts", edit(`"minor": 5000`, `"minor": 5000, "decimal": "50.00"`), 422, "invalid", "amount.decimal: must be left out, or be 5000"},
		{"POST /v1/checkouts", edit(`"minor": 5000,`, ""), 422, "invalid", "amount.minor: is required"},
		{"POST /v1/checkouts", edit(`"account": "shop",`, ""), 422, "invalid", "account: is required"},
		{"GET /v1/payments?from=2026-03-01", "", 422, "invalid", "from: must be a time such as"},
		{"POST /v1/checkouts", "{", 400, "invalid", "JSON"},
		{"POST /v1/checkouts", edit("ORD-2", strings.Repeat("x", 64<<10)), 413, "too_large", "65536"},
		{"POST /v1/refunds", refund("record", "shop", "T1", ""), 422, "invalid", "Idempotency-Key"},
		{"GET /v1/orders/ORD-2", "", 404, "unknown_order", "ORD-2"},
		{"GET /v1/orders/%ff", "", 422, "invalid", "reference "},
		{"GET /v1/orders/ORD-1?refesh=true", "", 422, "invalid", "refesh"},
		{"GET /v1/payments?limit=201", "", 422, "invalid", "limit"},
		{"GET /v1/payments?state=paid", "", 422, "invalid", "state"},
		{"GET /v1/cases?kind=hold", "", 422, "invalid", "held"},
		{"GET /v1/cases?cursor=x", "", 422, "invalid", "cursor does not come from a page"},
		{"GET /v1/checkouts", "", 405, "method_not_allowed", "openapi.json"},
		{"GET /v1/orders/2026/7", "", 404, "no_such_route", "percent-encode"},
	} {
		answer := r.call(shopKey, test.route, test.body)
		assert.Equal(t, "application/problem+json", answer.header.Get("Content-Type"), test.route)
		problem := decode[api.Problem](t, test.status, answer)
		assert.Equal(t, test.code, problem.Code, answer.body)
		assert.Contains(t, problem.Detail, test.detail)
	}
	asForm := r.call(shopKey, "POST /v1/checkouts", good, "Content-Type", "application/x-www-form-urlencoded")
	assert.Equal(t, "Content-Type: must be application/json", decode[api.Problem](t, 415, asForm).Detail)
	partial := r.call(shopKey, "POST /v1/refunds", refund("request", "shop", "T1", `, "amount": `+fiveThousand), "Idempotency-Key", "a")
	assert.Contains(t, decode[api.Problem](t, 422, partial).Detail, "a request is for the whole payment")

	r.wave.SetFaults(simulator.Faults{RefuseCreations: "the wallet is closed"})
	assert.Equal(t, "provider_refused", decode[api.Problem](t, 422, r.call(shopKey, "POST /v1/checkouts", good)).Code)
	r.wave.SetFaults(simulator.Faults{LoseCreationAnswers: true})
	assert.Equal(t, "provider_unavailable", decode[api.Problem](t, 502, r.call(shopKey, "POST /v1/checkouts", good)).Code)
}

func TestACheckoutThatNeedsPublicURLSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.simulate(orangemoneytest.WebPay())
	r.file = strings.NewReplacer("public_url: ${PUBLIC_URL}\n", "", "  rival:\n    api", `      webpay:
        protocol: webpay
        client_id: ${WEBPAY_CLIENT_ID}
        client_secret: ${WEBPAY_CLIENT_SECRET}
        merchant_key: ${WEBPAY_MERCHANT_KEY}
        country: ${WEBPAY_COUNTRY}
        base_url: ${WEBPAY_BASE_URL}
  rival:
    api`).Replace(r.file)
	r.start(server.RoleWeb)
	problem := decode[api.Problem](t, 422, r.call(shopKey, "POST /v1/checkouts", strings.Replace(checkout("ORD-1"), `"shop"`, `"webpay"`, 1)))
	assert.Equal(t, "unsupported", problem.Code)
	assert.Contains(t, problem.Detail, "public_url")
}

// The walk follows the description, so a new route fails it until it is listed here.
func TestEveryRouteKeepsToTheKeysMerchant(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleAll)
	paid := r.pay("shop", "PAID")
	r.link("OPEN")
	r.paymentLink("TERM-1", "")
	stranger, err := r.wave.Create(simulator.Order{Reference: "STRANGER", Amount: sdk.XOF(1)})
	require.NoError(t, err)
	_, err = r.wave.Pay(stranger.ID)
	require.NoError(t, err)
	r.notify("shop", stranger.ID)
	receive(t, r.shop.events)
	receive(t, r.shop.events)

	type request struct{ query, body string }
	requests := map[string][]request{
		"POST /v1/checkouts":                 {{body: checkout("NEW")}},
		"GET /v1/orders/{reference}":         {{}, {query: "?refresh=true"}},
		"POST /v1/orders/{reference}/cancel": {{}},
		"POST /v1/declarations":              {{body: `{"account": "shop", "reference": "NEW-2", "transaction_id": "T2", "amount": ` + fiveThousand + `}`}},
		"POST /v1/refunds":                   {{body: refund("request", "shop", paid, "")}, {body: refund("record", "shop", stranger.ID, "")}},
		"GET /v1/payments":                   {{query: "?account=shop"}},
		"GET /v1/cases":                      {{query: "?account=shop"}},
		"POST /v1/links":                     {{body: linkBody("NEW-3", `, "accounts": ["shop"]`)}},
		"GET /v1/links":                      {{}},
	}
	for _, list := range []string{"GET /v1/payments", "GET /v1/cases"} {
		assert.Contains(t, r.call(shopKey, list, "").body, "STRANGER")
		assert.JSONEq(t, `{"items": []}`, r.call(rivalKey, list, "").body)
	}
	absent := strings.NewReplacer(`"shop"`, `"none"`, "=shop", "=none", "OPEN", "NONE", `\"shop\"`, `\"none\"`)

	description := decode[struct {
		Paths map[string]map[string]json.RawMessage
	}](t, http.StatusOK, r.call("", "GET /openapi.json", ""))
	var walked int
	for path, methods := range description.Paths {
		for method := range methods {
			pattern := strings.ToUpper(method) + " " + path
			require.NotEmpty(t, requests[pattern], pattern)
			walked++
			for i, request := range requests[pattern] {
				route := strings.Replace(pattern, "{reference}", "OPEN", 1) + request.query
				call := func(key, route, body string) reply {
					return r.call(key, route, body, "Idempotency-Key", fmt.Sprint("k", i))
				}
				for _, key := range []string{"", shopKey + "x", shopKey[1:], eventSecret} {
					assert.Equal(t, "unauthorized", decode[api.Problem](t, http.StatusUnauthorized, call(key, route, request.body)).Code, route)
				}
				theirs, nobodys := call(rivalKey, route, request.body), call(rivalKey, absent.Replace(route), absent.Replace(request.body))
				if pattern == "GET /v1/links" {
					assert.JSONEq(t, `{"items": []}`, theirs.body)
				} else {
					assert.Equal(t, http.StatusNotFound, theirs.status, route)
				}
				assert.Equal(t, nobodys.body, absent.Replace(theirs.body), "%s tells that another merchant has it", route)
				own := call(shopKey, route, request.body)
				assert.Equal(t, 2, own.status/100, own.body)
			}
		}
	}
	assert.Len(t, requests, walked)
	assert.Equal(t, "cancelled", r.order("OPEN").State)
	viaOwnAccount := r.call(rivalKey, "POST /v1/refunds", refund("request", "rival", paid, ""), "Idempotency-Key", "k")
	assert.Equal(t, "unknown_payment", decode[api.Problem](t, http.StatusNotFound, viaOwnAccount).Code)
	assert.Zero(t, r.rival.tries())
}
