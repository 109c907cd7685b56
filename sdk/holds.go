package sdk

import "github.com/payonce/payonce/sdk/internal/store"

// withDeclaration returns the payment completed by what was declared.
func withDeclaration(locked store.LockedPayment) store.Payment {
	p := locked.Payment
	if locked.Match == store.MatchNone {
		return p
	}
	p.Reference = locked.DeclarationRef
	p.DeclaredAmount, p.DeclaredCurrency = locked.DeclarationAmount, locked.DeclarationCurrency
	// Only a declaration of this very transaction says what it was created for.
	if p.Currency == "" && locked.Match == store.MatchID {
		p.Amount, p.Currency, p.AmountUnverified = p.DeclaredAmount, p.DeclaredCurrency, true
	}
	return p
}

func amountDiffers(p store.Payment) bool {
	return p.DeclaredCurrency != "" && (p.Amount != p.DeclaredAmount || p.Currency != p.DeclaredCurrency)
}

// holdReason returns why a success must wait for a person, or "".
//
// A release overrules what the person was shown. That includes the amount in
// every case, but not that the order has been paid in the meantime.
func (c WorkerConfig) holdReason(locked store.LockedPayment) Reason {
	p := withDeclaration(locked)
	switch {
	case locked.OrderPaid && !c.AllowSeveralPayments && Reason(p.Waived) != ReasonOrderAlreadyPaid:
		return ReasonOrderAlreadyPaid
	case p.Currency == "":
		return ReasonNoAmount
	case p.Waived != "":
		return ""
	case amountDiffers(p):
		return ReasonAmountDiffers
	case locked.Match == store.MatchNone && c.HoldUndeclared:
		return ReasonUndeclared
	default:
		return ""
	}
}

// flagReason returns what a declaration that came after the credit contradicts, or "".
func (c WorkerConfig) flagReason(locked store.LockedPayment) Reason {
	p := withDeclaration(locked)
	switch {
	case p.Reference != locked.Reference && locked.OrderPaid && !c.AllowSeveralPayments:
		return ReasonOrderAlreadyPaid
	case amountDiffers(p):
		return ReasonAmountDiffers
	case p.Reference != locked.Reference:
		return ReasonReferenceDiffers
	default:
		return ""
	}
}
