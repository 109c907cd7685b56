package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Payment is a transaction as the SDK knows it.
type Payment struct {
	// Account is the name that the account had when the payment came, and
	// AccountKey its permanent key.
	Account    string
	AccountKey string
	Merchant   string

	TransactionID string

	// Reference is the order. The one declared for this transaction id takes
	// precedence over the provider's. It is empty if neither names one.
	Reference string

	State State

	// Reason says why the payment needs, or needed, a person.
	Reason Reason

	// Amount is always known in the success handler. Elsewhere an unknown amount
	// has an empty Currency.
	Amount Money

	// AmountUnverified means that the provider reports no amount, so Amount is
	// the declared one.
	AmountUnverified bool

	// DeclaredAmount has an empty Currency if the payment was not declared.
	DeclaredAmount Money

	Receipt        string
	ProviderStatus string
	Payer          Payer
	Metadata       map[string]string
	Source         Source

	// PaidAt is the provider's time, if it gives one. ReceivedAt is when the
	// outcome was claimed, and CreditedAt when the success handler ran.
	PaidAt     time.Time
	ReceivedAt time.Time
	CreditedAt time.Time
}

// State is how far a [Payment] has come.
type State string

const (
	// StateUnpaid means that no outcome is known. Only [Client.Check] returns it.
	StateUnpaid State = "unpaid"

	// StateReceived means paid, and waiting for the success handler.
	StateReceived State = "received"

	// StateCredited means that the success handler has committed. Nothing undoes it.
	StateCredited State = "credited"

	// StateFailed means that the attempt failed. Success may still follow.
	StateFailed State = "failed"

	// StateHeld means paid, and waiting for a person because of the [Reason].
	StateHeld State = "held"

	// StateUnconfirmed means that an authentic webhook named the payment and the
	// provider never confirmed it. It waits for a person.
	StateUnconfirmed State = "unconfirmed"

	// StateDead means paid, but the success handler used up its attempts. It
	// waits for a person.
	StateDead State = "dead"

	// StateDismissed means that a person decided not to credit it.
	StateDismissed State = "dismissed"
)

// Reason is why a [Payment] needs a person.
type Reason string

const (
	// ReasonOrderAlreadyPaid means that another payment has paid the order.
	ReasonOrderAlreadyPaid Reason = "order_already_paid"

	// ReasonAmountDiffers means another amount or currency than was declared.
	ReasonAmountDiffers Reason = "amount_differs"

	// ReasonNoAmount means that neither the provider nor a declaration gives one.
	ReasonNoAmount Reason = "no_amount"

	// ReasonUndeclared means no declaration, under [WorkerConfig.HoldUndeclared].
	ReasonUndeclared Reason = "undeclared"

	// ReasonReferenceDiffers means that the payment was credited under another
	// reference, or none, before it was declared.
	ReasonReferenceDiffers Reason = "reference_differs"

	// ReasonHandlerFailed is the reason of a payment in [StateDead].
	ReasonHandlerFailed Reason = "handler_failed"

	// ReasonNeverConfirmed means that the status API never gave a readable
	// answer about the payment, or cannot be asked.
	ReasonNeverConfirmed Reason = "never_confirmed"
)

// Source is what first reported a [Payment]'s outcome.
type Source string

const (
	// SourceWebhook is a webhook whose signature covers the outcome.
	SourceWebhook Source = "webhook"

	// SourceHint is the status API, asked because of a webhook.
	SourceHint Source = "hint"

	// SourcePoll is the status API, asked because no webhook had come.
	SourcePoll Source = "poll"

	// SourceCheck is the status API, asked by [Client.Check] or [Client.RequestCheck].
	SourceCheck Source = "check"

	// SourcePerson is a person who released an unconfirmed payment.
	SourcePerson Source = "person"

	// SourceImport is [Client.MarkSettled].
	SourceImport Source = "import"
)

// personal is the stored form of what may identify the payer. Only add fields.
type personal struct {
	Name     string            `json:"name,omitempty"`
	Phone    string            `json:"phone,omitempty"`
	Email    string            `json:"email,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func newPayment(row store.Payment) Payment {
	var details personal
	if row.Personal != "" {
		// The SDK wrote this JSON, and damage to it must not keep money from a merchant.
		_ = json.Unmarshal([]byte(row.Personal), &details)
	}
	return Payment{
		Account:          row.Account,
		AccountKey:       row.AccountKey,
		Merchant:         row.Merchant,
		TransactionID:    row.TransactionID,
		Reference:        row.Reference,
		State:            State(row.State),
		Reason:           Reason(row.Reason),
		Amount:           Money{Minor: row.Amount, Currency: row.Currency},
		AmountUnverified: row.AmountUnverified,
		DeclaredAmount:   Money{Minor: row.DeclaredAmount, Currency: row.DeclaredCurrency},
		Receipt:          row.Receipt,
		ProviderStatus:   row.ProviderStatus,
		Payer:            Payer{Name: details.Name, Phone: details.Phone, Email: details.Email},
		Metadata:         details.Metadata,
		Source:           Source(row.Source),
		PaidAt:           row.PaidAt,
		ReceivedAt:       row.ClaimedAt,
		CreditedAt:       row.CreditedAt,
	}
}

func final(t Transaction) bool { return t.Status == StatusSucceeded || t.Status == StatusFailed }

// check returns why an adapter's transaction cannot be used.
func checkTransaction(t Transaction) error {
	if err := checkRef(t.Ref); err != nil {
		return err
	}
	switch {
	case final(t) && t.TransactionID == "":
		return errors.New("a final outcome has no transaction id")
	case t.Amount != nil && (t.Amount.Minor < 0 || !paytype.IsCurrency(t.Amount.Currency)):
		return fmt.Errorf("the amount %.40q is negative or has no ISO 4217 currency", t.Amount)
	default:
		return nil
	}
}

// claim turns a checked, final transaction into a claim.
func newClaim(t Transaction, merchant string, source Source) *store.Claim {
	claim := &store.Claim{
		Merchant:       merchant,
		Status:         string(t.Status),
		State:          string(StateReceived),
		Receipt:        text.Clean(t.Receipt, text.MaxKeyLength),
		ProviderStatus: text.Clean(t.ProviderStatus, text.MaxKeyLength),
		Source:         string(source),
	}
	if t.Status == StatusFailed {
		claim.State = string(StateFailed)
	}
	if t.Amount != nil {
		claim.Amount, claim.Currency = t.Amount.Minor, t.Amount.Currency
	}
	if year := t.PaidAt.UTC().Year(); year > 1 && year < 10000 {
		claim.PaidAt = t.PaidAt
	}
	if t.Payer != (Payer{}) || len(t.Metadata) > 0 {
		// Strings always marshal, and JSON escapes NUL.
		encoded, _ := json.Marshal(personal{Name: t.Payer.Name, Phone: t.Payer.Phone, Email: t.Payer.Email, Metadata: t.Metadata})
		claim.Personal = string(encoded)
	}
	return claim
}
