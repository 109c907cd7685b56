package cli

import (
	"encoding/hex"
	"time"

	"github.com/payonce/payonce/sdk"
)

// These types are the --json format. Fields may be added, never renamed or
// removed. An unknown amount or time is null; times are in UTC.

type moneyJSON struct {
	Minor    int64  `json:"minor"`
	Decimal  string `json:"decimal"`
	Currency string `json:"currency"`
}

func newMoneyJSON(m sdk.Money) *moneyJSON {
	if m.Currency == "" {
		return nil
	}
	return &moneyJSON{Minor: m.Minor, Decimal: m.Decimal(), Currency: m.Currency}
}

func newTimeJSON(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

type payerJSON struct {
	Name  string `json:"name"`
	Phone string `json:"phone"`
	Email string `json:"email"`
}

type paymentJSON struct {
	Account          string            `json:"account"`
	AccountKey       string            `json:"account_key"`
	Merchant         string            `json:"merchant"`
	TransactionID    string            `json:"transaction_id"`
	Reference        string            `json:"reference"`
	State            sdk.State         `json:"state"`
	Reason           sdk.Reason        `json:"reason"`
	Amount           *moneyJSON        `json:"amount"`
	AmountUnverified bool              `json:"amount_unverified"`
	DeclaredAmount   *moneyJSON        `json:"declared_amount"`
	Fee              *moneyJSON        `json:"fee"`
	Refunded         *moneyJSON        `json:"refunded"`
	Net              *moneyJSON        `json:"net"`
	Remaining        *moneyJSON        `json:"remaining"`
	Receipt          string            `json:"receipt"`
	ProviderStatus   string            `json:"provider_status"`
	Payer            payerJSON         `json:"payer"`
	Metadata         map[string]string `json:"metadata,omitempty"`
	Source           sdk.Source        `json:"source"`
	PaidAt           *time.Time        `json:"paid_at"`
	ReceivedAt       *time.Time        `json:"received_at"`
	CreditedAt       *time.Time        `json:"credited_at"`
	Test             bool              `json:"test"`
}

func newPaymentJSON(p sdk.Payment) paymentJSON {
	return paymentJSON{
		Account: p.Account, AccountKey: p.AccountKey, Merchant: p.Merchant, TransactionID: p.TransactionID, Reference: p.Reference,
		State: p.State, Reason: p.Reason,
		Amount: newMoneyJSON(p.Amount), AmountUnverified: p.AmountUnverified, DeclaredAmount: newMoneyJSON(p.DeclaredAmount),
		Fee: newMoneyJSON(p.Fee), Refunded: newMoneyJSON(p.Refunded), Net: newMoneyJSON(p.Net), Remaining: newMoneyJSON(p.Remaining),
		Receipt: p.Receipt, ProviderStatus: p.ProviderStatus, Metadata: p.Metadata, Source: p.Source,
		Payer:  payerJSON{Name: p.Payer.Name, Phone: p.Payer.Phone, Email: p.Payer.Email},
		PaidAt: newTimeJSON(p.PaidAt), ReceivedAt: newTimeJSON(p.ReceivedAt), CreditedAt: newTimeJSON(p.CreditedAt), Test: p.Test,
	}
}

type caseJSON struct {
	ID             string       `json:"id"`
	Kind           sdk.CaseKind `json:"kind"`
	Account        string       `json:"account"`
	Merchant       string       `json:"merchant"`
	TransactionID  string       `json:"transaction_id"`
	Reference      string       `json:"reference"`
	Reason         sdk.Reason   `json:"reason"`
	Detail         string       `json:"detail"`
	Amount         *moneyJSON   `json:"amount"`
	DeclaredAmount *moneyJSON   `json:"declared_amount"`
	Since          time.Time    `json:"since"`
	Until          *time.Time   `json:"until"`
	SameAs         string       `json:"same_as"`
	Test           bool         `json:"test"`
}

func newCaseJSON(c sdk.Case) caseJSON {
	return caseJSON{
		ID: c.ID, Kind: c.Kind, Account: c.Account, Merchant: c.Merchant, TransactionID: c.TransactionID, Reference: c.Reference,
		Reason: c.Reason, Detail: c.Detail, Amount: newMoneyJSON(c.Amount), DeclaredAmount: newMoneyJSON(c.DeclaredAmount), Since: c.Since.UTC(),
		Until: newTimeJSON(c.Until), SameAs: c.SameAs, Test: c.Test,
	}
}

type eventJSON struct {
	At            time.Time     `json:"at"`
	Kind          sdk.EventKind `json:"kind"`
	Verdict       sdk.Verdict   `json:"verdict"`
	Account       string        `json:"account"`
	TransactionID string        `json:"transaction_id"`
	Reference     string        `json:"reference"`
	Detail        string        `json:"detail"`
	By            string        `json:"by"`
	Amount        *moneyJSON    `json:"amount"`
	Request       *requestJSON  `json:"request,omitempty"`
}

type requestJSON struct {
	Method        string              `json:"method"`
	SubPath       string              `json:"sub_path"`
	Query         string              `json:"query"`
	ClientAddress string              `json:"client_address"`
	Headers       map[string][]string `json:"headers"`
	Body          *string             `json:"body"`
	BodySize      int                 `json:"body_size"`
	BodySHA256    string              `json:"body_sha256"`
}

func newEventJSON(e sdk.Event) eventJSON {
	event := eventJSON{
		At: e.At.UTC(), Kind: e.Kind, Verdict: e.Verdict, Account: e.Account, TransactionID: e.TransactionID, Reference: e.Reference,
		Detail: e.Detail, By: e.By, Amount: newMoneyJSON(e.Amount),
	}
	if r := e.Request; r != nil {
		event.Request = &requestJSON{
			Method: r.Method, SubPath: r.SubPath, Query: r.Query, Headers: r.Header, BodySize: r.BodySize, BodySHA256: hex.EncodeToString(r.BodySHA256),
		}
		if r.ClientAddr.IsValid() {
			event.Request.ClientAddress = r.ClientAddr.String()
		}
		if r.Body != nil {
			event.Request.Body = new(string(r.Body))
		}
	}
	return event
}
