package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
)

func TestInputThatWouldBeAlteredIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	id := r.pay("shop", "PAID")
	r.link("OPEN")
	record := func(more string) string { return refund("record", "shop", id, more) }
	edit := func(old, changed string) string { return strings.Replace(checkout("NEW"), old, changed, 1) }
	declaration := func(transactionID string) string {
		return `{"account": "shop", "reference": "NEW", "amount": ` + fiveThousand + `, "transaction_id": ` + transactionID + `}`
	}
	const refunds, checkouts = "POST /v1/refunds", "POST /v1/checkouts"
	for _, test := range []struct {
		route, body string
		headers     []string
		status      int
		field, says string
	}{
		{refunds, record(`, "amount": null`), nil, 422, "amount", "must not be null"},
		{refunds, refund("request", "shop", id, `, "amount": null`), nil, 422, "amount", "must not be null"},
		{refunds, record(`, "amount": {"minor": null, "currency": "XOF"}`), nil, 422, "amount.minor", "expected integer"},
		{refunds, record(`, "amount": ""`), nil, 422, "amount", "expected object"},
		{refunds, record(`, "outside_provider": null`), nil, 422, "outside_provider", "must not be null"},
		{refunds, record(`, "Amount": ` + fiveThousand), nil, 422, "Amount", "unexpected"},
		{refunds, record(`, "\u0061ction": "request"`), nil, 400, "action", "duplicate"},
		{refunds, strings.Replace(record(""), "returned", `\u0000`, 1), nil, 422, "why", "NUL"},
		{refunds, record(""), []string{"idempotency-key", "another"}, 422, "Idempotency-Key", "twice"},
		{refunds, record(""), []string{"Idempotency-Key", "cl\xe9"}, 422, "Idempotency-Key", "UTF-8"},
		{"POST /v1/declarations", declaration("null"), nil, 422, "transaction_id", "must not be null"},
		{"POST /v1/declarations", declaration(`""`), nil, 422, "transaction_id", "or empty"},
		{"POST /v1/declarations", declaration(`"T", "data": {"a": null}`), nil, 422, "data.a", "expected string"},
		{"POST /v1/declarations", strings.Replace(declaration(`"T"`), "NEW", "/", 1), nil, 422, "reference", "no URL can name"},
		{checkouts, edit("NEW", "/"), nil, 422, "reference", "no URL can name"},
		{checkouts, edit("NEW", "."), nil, 422, "reference", "no URL can name"},
		{checkouts, edit("NEW", ".."), nil, 422, "reference", "no URL can name"},
		{checkouts, edit("NEW", "CMD-\xe9"), nil, 400, "reference", "invalid UTF-8"},
		{checkouts, edit("NEW", `CMD-\ud83d`), nil, 400, "reference", "surrogate"},
		{checkouts, edit(`"minor"`, `"minor": 1, "minor"`), nil, 400, "amount.minor", "duplicate"},
		{checkouts, edit(`"minor"`, `"MINOR": 1, "minor"`), nil, 422, "amount.MINOR", "unexpected"},
		{checkouts, edit("5000", "5000.0000000000000001"), nil, 422, "amount.minor", "whole number"},
		{checkouts, edit("5000", "9007199254740993"), nil, 422, "amount.minor", "expected number <="},
		{checkouts, checkout("NEW") + "{}", nil, 400, "body", "after top-level value"},
		{checkouts, checkout("NEW"), []string{"Content-Type", "application/json; charset=ISO-8859-1"}, 415, "Content-Type", "UTF-8"},
		{checkouts, checkout("NEW"), []string{"authorization", "Bearer " + rivalKey}, 422, "Authorization", "twice"},
		{"POST /v1/orders/OPEN/cancel", `{"account": "another"}`, nil, 422, "body", "must be empty"},
		{"POST /v1/orders/CMD-%e9/cancel", "", nil, 422, "reference", "UTF-8"},
		{"GET /v1/payments?state=held&state=credited", "", nil, 422, "state", "twice"},
		{"GET /v1/payments?account=", "", nil, 422, "account", "empty"},
		{"GET /v1/payments?account=%e9", "", nil, 422, "account", "UTF-8"},
		{"GET /v1/payments?account=%zz", "", nil, 400, "query", "escape"},
		{"GET /v1/payments?limit=1;state=held", "", nil, 400, "query", "semicolon"},
	} {
		answer := r.call(shopKey, test.route, test.body, append([]string{"Idempotency-Key", "k"}, test.headers...)...)
		if problem := decode[api.Problem](t, test.status, answer); assert.NotEmpty(t, problem.Errors, answer.body) {
			assert.Equal(t, test.field, problem.Errors[0].Field, answer.body)
			assert.Contains(t, problem.Detail, test.says)
		}
	}
	assert.Empty(t, r.order("PAID").Refunds)
	assert.Equal(t, "pending", r.order("OPEN").State)
	assert.Equal(t, http.StatusNotFound, r.call(shopKey, "GET /v1/orders/NEW", "").status)
}

func TestTheLargestBodyAndReferencesThatLookLikePathsAreTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	largest := checkout("ORD-1") + strings.Repeat(" ", 64<<10-len(checkout("ORD-1")))
	assert.Equal(t, http.StatusCreated, r.call(shopKey, "POST /v1/checkouts", largest).status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.call(shopKey, "POST /v1/checkouts", largest+" ").status)

	for _, reference := range []string{"//", "/7", "7/", "../7", "...", "%2F", "7/cancel"} {
		r.link(reference)
		assert.Equal(t, "pending", r.order(reference).State, reference)
	}
}

func TestWhatClientsWriteForNothingCostsNoSale(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	for _, more := range []string{
		`"description": null, "shop_name": null, "cancel_url": null, "language": null, "payer": null`,
		`"description": "", "payer": {"phone": null, "first_name": "Ren\u00e9e \ud83d\ude00"}`,
	} {
		answer := r.call(shopKey, "POST /v1/checkouts", "{"+more+","+checkout("ORD-1")[1:], "Content-Type", "application/json;charset=UTF-8")
		assert.Equal(t, http.StatusCreated, answer.status, answer.body)
	}
	declaration := `{"account": "shop", "reference": "ORD-2", "transaction_id": "T2", "token": null, "data": null, "expires_at": null, "amount": ` + fiveThousand + `}`
	assert.Equal(t, http.StatusCreated, r.call(shopKey, "POST /v1/declarations", declaration).status)
	assert.Equal(t, http.StatusOK, r.call(shopKey, "GET /v1/payments?cursor=", "").status)
	for _, body := range []string{"", "{}", "[]", "null"} {
		assert.Equal(t, http.StatusOK, r.call(shopKey, "POST /v1/orders/ORD-1/cancel", body).status)
	}
}
