package cinetpaytest

import (
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/cinetpay"
)

// Protocols describes CinetPay's two APIs to the payonce command.
func Protocols() []plugin.Protocol {
	legacy := plugin.New(CheckoutV2(), cinetpay.NewCheckoutV2)
	legacy.Layouts = cinetpay.StatementLayouts()
	return []plugin.Protocol{plugin.New(V1(), cinetpay.New), legacy}
}
