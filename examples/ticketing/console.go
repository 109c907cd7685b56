package main

import (
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

// showConsole serves the operator's console on loopback until ctx ends.
func showConsole(ctx context.Context, out *screen, office *boxOffice) error {
	handler, err := console.New(office.client, console.Config{
		Prefix: "/console",
		// The data is made up. A real app looks at its own session here.
		Authorize: func(*http.Request) (console.Access, error) {
			return console.Access{User: "demo", AllMerchants: true, Actions: console.AllActions()}, nil
		},
	})
	if err != nil {
		return err
	}
	link, err := office.client.CreateLink(ctx, sdk.LinkRequest{Reference: orderNumber(fans), Amount: sdk.XOF(price), Description: "The last ticket"})
	if err != nil {
		return err
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	out.say("")
	out.say("Buy the last ticket at %s", link.URL)
	out.say("The console is open at %s/console/", server.URL)
	out.say("Search for %s, whose webhook came twice. Ctrl-C stops everything.", orderNumber(0))
	<-ctx.Done()
	return nil
}
