package wave_test

import (
	"fmt"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave"
)

func ExampleNew() {
	provider, err := wave.New(wave.Config{
		WebhookSecrets: []string{"wave_sn_WHS_example"},
		APIKey:         "wave_sn_prod_example", // to make up for lost webhooks
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	// The account goes in sdk.Config.Accounts. Declare each payment with the session's id.
	account := sdk.Account{Name: "wave", Provider: provider}
	fmt.Println("webhook URL: https://shop.example/webhooks/" + account.Name)
	// Output: webhook URL: https://shop.example/webhooks/wave
}
