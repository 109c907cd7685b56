package api

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
)

func description() huma.Config {
	config := huma.DefaultConfig("payonce", "1")
	config.Info.Description = "Mobile-money payments that take effect once. Later releases may add fields, states and codes."
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"apiKey": {Type: "http", Scheme: "bearer", Description: "One of the merchant's api_keys"},
	}
	config.Security = []map[string][]string{{"apiKey": {}}}
	config.RejectUnknownQueryParameters = true
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}

	// huma's documentation page loads scripts from elsewhere, and its hook adds a
	// link to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	return config
}

// serveOpenAPI30 moves the events to an extension. OpenAPI 3.0 has no "webhooks",
// and huma's downgrade leaves them in.
func (a *api) serveOpenAPI30(w http.ResponseWriter, r *http.Request) {
	spec := *a.huma.OpenAPI()
	spec.Extensions, spec.Webhooks = map[string]any{"x-webhooks": spec.Webhooks}, nil
	text, err := spec.Downgrade()
	if err != nil {
		a.problemOf(r.Context(), "openapi-3.0", "", err).write(w)
		return
	}
	w.Header().Set("Content-Type", "application/openapi+json")
	_, _ = w.Write(text) // a caller that left needs no answer
}

func (a *api) describeEvents() {
	a.huma.OpenAPI().Webhooks = map[string]*huma.PathItem{}
	describe[wire.Payment](a, events.PaymentSucceeded, "A payment is credited: hand the goods over")
	describe[wire.Payment](a, events.PartCredited, "A part of an order is credited. Hand nothing over until order.paid")
	describe[wire.PaidOrder](a, events.OrderPaid, "The last part of an order is credited: hand the goods over. An order paid at once sends payment.succeeded instead")
	describe[wire.Payment](a, events.PaymentFailed, "An attempt failed. A success may still follow")
	describe[wire.Refund](a, events.PaymentRefunded, "Credited money went back, in whole or in part")
	describe[wire.ExpiredOrder](a, events.OrderExpired, "An order's time is up, and the provider says that it is unpaid")
	describe[wire.Case](a, events.CaseOpened, "Something needs a person")
	describe[events.Probe](a, events.EndpointTested, "Someone ran payonce doctor --probe: only answer")
	describe[events.Problems](a, events.ProblemsFound, "Payments are stuck or at risk. Only the operator's URL gets this")
}

func describe[Data any](a *api, eventType, summary string) {
	spec := a.huma.OpenAPI()
	op := &huma.Operation{
		OperationID: strings.ReplaceAll(eventType, ".", "-"), Summary: summary, Security: []map[string][]string{},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			"application/json": {Schema: spec.Components.Schemas.Schema(reflect.TypeFor[events.Event[Data]](), true, "")},
		}},
		Responses: map[string]*huma.Response{"2XX": {Description: "Delivered. After any other answer but 410 it is sent again"}},
	}
	for _, header := range []string{"webhook-id", "webhook-timestamp", "webhook-signature"} {
		op.Parameters = append(op.Parameters, &huma.Param{Name: header, In: "header", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	spec.Webhooks[eventType] = &huma.PathItem{Post: op}
}
