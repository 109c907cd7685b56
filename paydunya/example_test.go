package paydunya_test

import (
	"fmt"

	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/sdk"
)

func ExampleNew() {
	provider, err := paydunya.New(paydunya.Config{
		MasterKey:  "example-master-key",
		PrivateKey: "example-private-key",
		Token:      "example-token",
		Mode:       paydunya.ModeTest,
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Declare each payment with the invoice's token.
	account := sdk.Account{Name: "paydunya", Provider: provider}
	fmt.Println("callback_url: https://shop.example/webhooks/" + account.Name)
	// Output: callback_url: https://shop.example/webhooks/paydunya
}
