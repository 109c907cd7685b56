package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func (a *api) addRefunds() {
	route(a, huma.Operation{
		OperationID: "refund", Method: http.MethodPost, Path: "/v1/refunds", DefaultStatus: http.StatusCreated,
		Summary:     "Ask the provider for a refund, or record one",
		Description: "Safe to repeat with the same Idempotency-Key. A request is answered before the provider is called: the order shows how it ended.",
	}, a.refund)
}

type refundOrder struct {
	Action          string  `json:"action" enum:"request,record" doc:"request moves the whole payment back through the provider; record moves nothing"`
	Account         string  `json:"account"`
	TransactionID   string  `json:"transaction_id"`
	Why             string  `json:"why" doc:"For the audit log"`
	By              string  `json:"by,omitempty" doc:"Who decided, for the audit log"`
	Amount          *amount `json:"amount,omitempty" doc:"Only to record. By default, all that is left"`
	OutsideProvider *bool   `json:"outside_provider,omitempty" doc:"Only to record: it went back in cash, say"`
}

type refundCall struct {
	Key  string `header:"Idempotency-Key" required:"true" maxLength:"200" doc:"Names the refund. Sent again, it returns that refund as it stands and moves no money, even after a refusal. With another action, payment or amount, the answer is 409"`
	Body refundOrder
}

func (a *api) refund(ctx context.Context, caller merchant, in *refundCall) (wire.Refund, error) {
	r := in.Body
	outside := r.OutsideProvider != nil && *r.OutsideProvider
	// The prefix keeps a shop from signing as a user of the console.
	decision := sdk.Decision{Scope: caller.scope(), By: "api:" + cmp.Or(r.By, string(caller)), Why: r.Why}
	var refund sdk.Refund
	var err error
	switch {
	case r.Action == "record":
		var part *sdk.Money
		if r.Amount != nil {
			part = new(r.Amount.money())
		}
		refund, err = a.Client.RecordRefund(ctx, sdk.RefundRecord{
			Decision: decision, Account: r.Account, TransactionID: r.TransactionID,
			Amount: part, Key: in.Key, UniqueKey: true, OutsideProvider: outside,
		})
	case r.Amount != nil || outside:
		err = &paytype.FieldError{Field: "action", Limit: "must be record with amount or outside_provider; a request is for the whole payment"}
	default:
		refund, err = a.Client.Refund(ctx, sdk.RefundRequest{Decision: decision, Account: r.Account, TransactionID: r.TransactionID, Key: in.Key, UniqueKey: true})
	}
	return wire.NewRefund(refund), err
}
