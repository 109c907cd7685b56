package cli

import "github.com/payonce/payonce/sdk"

type orderStatusJSON struct {
	Merchant   string         `json:"merchant"`
	Reference  string         `json:"reference"`
	State      sdk.OrderState `json:"state"`
	Waiting    sdk.Waiting    `json:"waiting"`
	Situation  sdk.Situation  `json:"situation"`
	Step       sdk.Step       `json:"step"`
	Unanswered sdk.Waiting    `json:"unanswered"`
	Due        *moneyJSON     `json:"due"`
	Remaining  *moneyJSON     `json:"remaining"`
	Received   *moneyJSON     `json:"received"`
	Credited   *moneyJSON     `json:"credited"`
	Refunded   *moneyJSON     `json:"refunded"`
	Kept       *moneyJSON     `json:"kept"`

	Metadata map[string]string `json:"metadata,omitempty"`
}

func newOrderStatusJSON(o sdk.OrderStatus) *orderStatusJSON {
	return &orderStatusJSON{
		Merchant: o.Merchant, Reference: o.Reference, State: o.State, Waiting: o.Waiting, Remaining: newMoneyJSON(o.Remaining), Metadata: o.Metadata,
		Situation: o.Answer.Situation, Step: o.Answer.Next.Step, Unanswered: o.Answer.Unanswered, Kept: newMoneyJSON(o.Answer.Kept),
		Due: newMoneyJSON(o.Due), Received: newMoneyJSON(o.Received), Credited: newMoneyJSON(o.Credited), Refunded: newMoneyJSON(o.Refunded),
	}
}
