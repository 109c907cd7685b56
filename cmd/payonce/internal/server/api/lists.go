package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk"
)

func (a *api) addLists() {
	route(a, huma.Operation{OperationID: "list-payments", Method: http.MethodGet, Path: "/v1/payments", Summary: "List payments, newest first"}, a.payments)
	route(a, huma.Operation{OperationID: "list-cases", Method: http.MethodGet, Path: "/v1/cases", Summary: "List what needs a person, oldest first"}, a.cases)
}

// Paging is what every list takes.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
	Cursor string `query:"cursor" doc:"The previous page's next"`
}

type page[Item any] struct {
	Items []Item `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the following page; absent on the last"`
}

// These take their choices from the SDK, so that a mistyped one is no empty list.
type (
	paymentState string
	caseKind     string
)

func (paymentState) Schema(huma.Registry) *huma.Schema { return oneOf(sdk.PaymentStates()) }
func (caseKind) Schema(huma.Registry) *huma.Schema     { return oneOf(sdk.CaseKinds()) }

func oneOf[Word ~string](words []Word) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Enum: wire.List(words, func(word Word) any { return string(word) })}
}

type paymentFilter struct {
	Paging
	Account string       `query:"account"`
	State   paymentState `query:"state"`
	From    time.Time    `query:"from" doc:"Received at or after"`
	Until   time.Time    `query:"until" doc:"Received before"`
}

func (a *api) payments(ctx context.Context, caller merchant, in *paymentFilter) (page[wire.Payment], error) {
	found, err := a.Client.Payments(ctx, sdk.PaymentQuery{
		Scope: caller.scope(), Account: in.Account, State: sdk.State(in.State), From: in.From, Until: in.Until, Limit: in.Limit, Cursor: in.Cursor,
	})
	return page[wire.Payment]{wire.List(found.Items, wire.NewPayment), found.Next}, err
}

type caseFilter struct {
	Paging
	Account string   `query:"account"`
	Kind    caseKind `query:"kind"`
}

func (a *api) cases(ctx context.Context, caller merchant, in *caseFilter) (page[wire.Case], error) {
	found, err := a.Client.Cases(ctx, sdk.CaseQuery{
		Scope: caller.scope(), Account: in.Account, Kind: sdk.CaseKind(in.Kind), Limit: in.Limit, Cursor: in.Cursor,
	})
	return page[wire.Case]{wire.List(found.Items, wire.NewCase), found.Next}, err
}
