package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/sdk"
)

func (a *api) addOrders() {
	route(a, huma.Operation{
		OperationID: "declare", Method: http.MethodPost, Path: "/v1/declarations", DefaultStatus: http.StatusCreated,
		Summary: "Declare a payment that the shop created itself", Description: "Safe to repeat.",
	}, a.declare)
}

// amount is money in a request. It converts to [sdk.Money].
type amount struct {
	Minor    int64  `json:"minor" minimum:"1" doc:"In the currency's smallest unit. XOF has no decimals, so 5000 is 5,000 FCFA"`
	Currency string `json:"currency" example:"XOF"`
}

type declaration struct {
	Account       string            `json:"account"`
	Reference     string            `json:"reference" doc:"The shop's order number"`
	Amount        amount            `json:"amount"`
	TransactionID string            `json:"transaction_id,omitempty" doc:"The provider's id. Leave it out only if there is none until someone pays"`
	Token         string            `json:"token,omitempty" doc:"The per-payment secret that some providers return"`
	Data          map[string]string `json:"data,omitempty" doc:"What else the provider's page says to declare. No secrets"`
	ExpiresAt     time.Time         `json:"expires_at,omitzero" doc:"By default, after payment_window"`
}

type declared struct {
	Reference string `json:"reference"`
}

func (a *api) declare(ctx context.Context, caller merchant, in *struct{ Body declaration }) (declared, error) {
	d := in.Body
	if err := a.owns(caller, d.Account); err != nil {
		return declared{}, err
	}
	return declared{d.Reference}, a.Client.Expect(ctx, sdk.Declaration{
		Account: d.Account, Reference: d.Reference, Amount: sdk.Money(d.Amount),
		TransactionID: d.TransactionID, Token: d.Token, Data: d.Data, ExpiresAt: d.ExpiresAt,
	})
}
