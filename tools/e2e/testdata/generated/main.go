// This program buys with nothing but a client generated from /openapi.json.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
)

func main() {
	ctx := context.Background()
	client, err := NewClientWithResponses(os.Getenv("PAYONCE_URL"), WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+os.Getenv("PAYONCE_API_KEY"))
		return nil
	}))
	check(err)
	checkout := Checkout{Account: "wave", Reference: "GEN/1", Amount: Amount{Minor: 7500, Currency: "XOF"}, ReturnUrl: new(os.Getenv("PAYONCE_URL") + "/healthz")}
	started, err := client.StartCheckoutWithResponse(ctx, checkout)
	check(err)
	_, err = http.PostForm(started.JSON201.Url, url.Values{"action": {"pay"}, "webhooks": {"0"}})
	check(err)
	order, err := client.GetOrderWithResponse(ctx, checkout.Reference, &GetOrderParams{Refresh: new(true)})
	check(err)
	again, err := client.StartCheckoutWithResponse(ctx, checkout)
	check(err)
	fmt.Println(order.JSON200.State, order.JSON200.Received.Minor, again.ApplicationproblemJSONDefault.Code)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
