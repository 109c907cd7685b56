package rules

import (
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhosePaymentItIs(t *testing.T) {
	loose, strict := Policy{Undeclared: CreditUndeclared, Declares: true}, Policy{Undeclared: HoldUndeclared}
	lacksAccount, credit := Policy{Declares: true}, stamped(CreditUndeclared)
	check(t, []row[bool]{
		{"its id was declared", strict.Owns(order(try(1)), pay(1)), true},
		{"its id was declared on another account", shop.Owns(order(try(1)), pay(1, otherAccount)), false},
		{"its reference was declared without an id", strict.Owns(order(try(1, withoutID)), pay(2)), true},
		{"its reference was declared on another account", shop.Owns(order(try(1, withoutID)), pay(2, otherAccount)), false},
		{"it has a started attempt's reference", shop.Owns(order(try(1, started, withoutID)), pay(2, named(orderRef+"-A1"))), true},
		{"it has only a started order's reference", shop.Owns(order(try(1, started, withoutID)), pay(2)), false},
		{"it names an order with attempts, whatever the setting", loose.Owns(order(try(1)), pay(2, credit)), false},
		{"the installation only receives webhooks", receiveOnly.Owns(order(), pay(1)), true},
		{"the installation declares payments", shop.Owns(order(), pay(1)), false},
		{"the account credits undeclared payments", loose.Owns(order(), pay(1, credit)), true},
		{"only the worker credits them", loose.Owns(order(), pay(1)), false},
		{"only the receiver credits them", shop.Owns(order(), pay(1, credit)), false},
		{"the worker holds them all", strict.Owns(order(), pay(1, credit)), false},
		{"the receiver holds them all", receiveOnly.Owns(order(), pay(1, stamped(HoldUndeclared))), false},
		{"a worker without the account follows a loose stamp", lacksAccount.Owns(order(), pay(1, credit)), true},
		{"a worker without the account follows a default stamp", lacksAccount.Owns(order(), pay(1)), false},
		{"a person assigned it", strict.Owns(order(try(1)), pay(2, assigned)), true},
		{"a person released it as undeclared", strict.Owns(order(), pay(2, releasedFrom(paytype.ReasonUndeclared))), true},
		{"a person only said that it is other money", shop.Owns(order(), pay(2, aCopy, releasedFrom(paytype.ReasonSameMoney))), false},
		{"a hint names only a declared reference", shop.Owns(order(try(1)), pay(2, unconfirmed, func(p *Payment) { p.TransactionID = "" })), true},
	})
}
