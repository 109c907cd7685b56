package cinetpay_test

import (
	"fmt"

	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/sdk"
)

func ExampleNew() {
	provider, err := cinetpay.New(cinetpay.Config{
		APIKey:      "sk_test_example",
		APIPassword: "example-password",
		Sandbox:     true,
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Every payment must be declared,
	// with its transaction_id and its notify_token.
	account := sdk.Account{Name: "cinetpay", Provider: provider}
	fmt.Println("notify_url: https://shop.example/webhooks/" + account.Name)
	// Output: notify_url: https://shop.example/webhooks/cinetpay
}

func ExampleNewCheckoutV2() {
	provider, err := cinetpay.NewCheckoutV2(cinetpay.CheckoutV2Config{
		APIKey:    "example-api-key",
		SiteID:    "123456",
		SecretKey: "example-secret-key",
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Declare each payment with the
	// transaction_id that you chose, before creating it at CinetPay.
	account := sdk.Account{Name: "cinetpay-v2", Provider: provider}
	fmt.Println("notify_url: https://shop.example/webhooks/" + account.Name)
	// Output: notify_url: https://shop.example/webhooks/cinetpay-v2
}
