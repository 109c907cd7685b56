package paypage_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/sdk/sdktest"
)

func Example() {
	if err := sellATerm(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: 200 true
}

func sellATerm(ctx context.Context) error {
	servers, err := sdktest.StartServers(ctx) // an app has its own Postgres
	if err != nil {
		return err
	}
	defer servers.Close()
	client, err := sdk.Open(ctx, sdk.Config{
		DatabaseURL: servers.DatabaseURL,
		Accounts:    []sdk.Account{sdktest.NewAccount("test", sdk.DefaultMerchant)},
		Links:       sdk.LinkSettings{URL: "https://school.example/pay"},
	})
	if err != nil {
		return err
	}
	defer client.Close()

	page, err := paypage.New(client, paypage.Config{Shop: paypage.Shop{Name: "École Les Manguiers"}})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/pay/", page)

	link, err := client.CreateLink(ctx, sdk.LinkRequest{Reference: "TERM-1", Amount: sdk.XOF(150_000), Description: "First term"})
	if err != nil {
		return err
	}

	// Send link.URL to the buyer, who opens it.
	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, link.URL, nil))
	fmt.Println(answer.Code, strings.Contains(answer.Body.String(), "First term"))
	return nil
}
