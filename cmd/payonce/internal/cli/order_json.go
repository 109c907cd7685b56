package cli

import "github.com/payonce/payonce/sdk"

type orderStatusJSON struct {
	Merchant  string         `json:"merchant"`
	Reference string         `json:"reference"`
	State     sdk.OrderState `json:"state"`
	Waiting   sdk.Waiting    `json:"waiting"`
	Due       *moneyJSON     `json:"due"`
	Received  *moneyJSON     `json:"received"`
	Credited  *moneyJSON     `json:"credited"`
	Refunded  *moneyJSON     `json:"refunded"`
}

func newOrderStatusJSON(o sdk.OrderStatus) *orderStatusJSON {
	return &orderStatusJSON{
		Merchant: o.Merchant, Reference: o.Reference, State: o.State, Waiting: o.Waiting,
		Due: newMoneyJSON(o.Due), Received: newMoneyJSON(o.Received), Credited: newMoneyJSON(o.Credited), Refunded: newMoneyJSON(o.Refunded),
	}
}
