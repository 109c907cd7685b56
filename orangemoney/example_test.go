package orangemoney_test

import (
	"fmt"

	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/sdk"
)

func ExampleNewSonatel() {
	provider, err := orangemoney.NewSonatel(orangemoney.SonatelConfig{
		SigningSecrets: []string{"example-signing-secret"}, // or CallbackKey, if Sonatel issued none
		ClientID:       "example-client-id",
		ClientSecret:   "example-client-secret",
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Declare each payment by its reference alone.
	account := sdk.Account{Name: "sonatel", Provider: provider}
	fmt.Println("callback URL: https://shop.example/webhooks/" + account.Name)
	// Output: callback URL: https://shop.example/webhooks/sonatel
}

func ExampleNewWebPay() {
	provider, err := orangemoney.NewWebPay(orangemoney.WebPayConfig{
		ClientID:     "example-client-id",
		ClientSecret: "example-client-secret",
		Country:      "ml", // "dev" is the sandbox
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Every payment must be declared,
	// with its pay_token and its notif_token.
	account := sdk.Account{Name: "webpay", Provider: provider}
	fmt.Println("notif_url: https://shop.example/webhooks/" + account.Name)
	// Output: notif_url: https://shop.example/webhooks/webpay
}
