// Package api is the HTTP API of "payonce serve". It maps JSON to the SDK's client,
// within the merchant that the key picks, and has no rule of its own.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/payonce/payonce/sdk"
)

const (
	largestBody = 64 << 10

	// patience is longer than a provider's login and call together.
	patience = 45 * time.Second
)

// Config is an installation and who may call it.
type Config struct {
	Client *sdk.Client

	// Keys has each merchant's API keys.
	Keys map[string][]string

	// Accounts are by name.
	Accounts map[string]sdk.Account

	Logger *slog.Logger
}

type api struct {
	Config
	huma huma.API
	keys []key
}

// Mount adds /v1/ and /openapi.json.
func Mount(mux *http.ServeMux, config Config) {
	routes := http.NewServeMux()
	a := &api{Config: config, huma: humago.New(routes, description()), keys: digests(config.Keys)}
	a.huma.UseMiddleware(refuseUnclear)
	a.addCheckouts()
	a.addLinks()
	a.addOrders()
	a.addRefunds()
	a.addLists()
	a.describeEvents()
	mux.Handle("/v1/", a.authenticated(withProblems(routes)))
	mux.Handle("GET /openapi.json", routes)
	mux.HandleFunc("GET /openapi-3.0.json", a.serveOpenAPI30)
}

// route adds an operation, which does its work as the merchant of the request's key.
func route[In, Out any](a *api, op huma.Operation, do func(context.Context, merchant, *In) (Out, error)) {
	op.MaxBodyBytes = largestBody + 1 // huma refuses a body that reaches its limit
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		caller := callerOf(ctx)
		out, err := do(ctx, caller, in)
		if err != nil {
			return nil, a.problemOf(ctx, op.OperationID, caller, err)
		}
		return &answer[Out]{out}, nil
	})
}

type answer[Body any] struct{ Body Body }
