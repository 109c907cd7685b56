package paydunya

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	masterKeyHeader  = "Paydunya-Master-Key"
	privateKeyHeader = "Paydunya-Private-Key"
	tokenHeader      = "Paydunya-Token"
)

// confirmation leaves out the answer's hash, which is a secret.
type confirmation struct {
	Code    adapters.Value `json:"response_code"`
	Text    adapters.Value `json:"response_text"`
	Status  adapters.Value `json:"status"`
	Mode    adapters.Value `json:"mode"`
	Invoice struct {
		Token       adapters.Value `json:"token"`
		Total       adapters.Value `json:"total_amount"`
		WithoutFees adapters.Value `json:"total_amount_without_fees"`
	} `json:"invoice"`
	CustomData adapters.Value `json:"custom_data"`
	Customer   struct {
		Name  adapters.Value `json:"name"`
		Phone adapters.Value `json:"phone"`
		Email adapters.Value `json:"email"`
	} `json:"customer"`
	ProviderReference adapters.Value `json:"provider_reference"`
	ReceiptIdentifier adapters.Value `json:"receipt_identifier"`
}

// FetchStatus implements [paytype.Provider] with the confirm API, which only reads.
// PayDunya has no search, so a query without the invoice's token is
// [paytype.ErrUnsupported].
func (p *Provider) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	if q.TransactionID == "" {
		return paytype.Transaction{}, fmt.Errorf("%w: PayDunya finds an invoice only by its token: declare it as the transaction id", paytype.ErrUnsupported)
	}
	if err := p.checkMode(q.TransactionID, ""); err != nil {
		return paytype.Transaction{}, err
	}
	call := adapters.Call{Path: "/checkout-invoice/confirm/{id}", ID: q.TransactionID}
	var transaction paytype.Transaction
	err := p.do(ctx, call, func(answer *adapters.Answer) (err error) {
		var c confirmation
		if adapters.DecodeJSON(answer.Body, &c) != nil || c.Code.Absent() {
			return answer.Unexpected()
		}
		// Errors come with HTTP 200, and "00" means found, not paid.
		switch code := c.Code.Text(); code {
		case "00":
			transaction, err = p.transaction(&c, q)
			return err
		case "4004":
			return fmt.Errorf("%w: PayDunya has no such invoice", paytype.ErrNotFound)
		case "1001":
			return p.keysRefused(c.Text)
		default:
			return fmt.Errorf("%w: PayDunya answered code %.20q, %.80q", paytype.ErrUnavailable, code, c.Text.Text())
		}
	})
	return transaction, err
}

// do adds the keys, and the start of the mode's paths.
func (p *Provider) do(ctx context.Context, call adapters.Call, read func(*adapters.Answer) error) error {
	header := http.Header{masterKeyHeader: {p.config.MasterKey}, privateKeyHeader: {p.config.PrivateKey}, tokenHeader: {p.config.Token}}
	maps.Copy(header, call.Header)
	root := "/api/v1"
	if p.config.Mode == ModeTest {
		root = "/sandbox-api/v1"
	}
	call.Path, call.Header = root+call.Path, header
	return p.client.Do(ctx, call, read)
}

func (p *Provider) keysRefused(reason adapters.Value) error {
	return fmt.Errorf("%w: PayDunya answered %.80q: check MasterKey, and that PrivateKey and Token are the %s ones", paytype.ErrCredentials, reason.Text(), p.config.Mode)
}

func (p *Provider) transaction(c *confirmation, q paytype.StatusQuery) (paytype.Transaction, error) {
	token := q.TransactionID
	if c.Invoice.Token.Text() != token {
		return paytype.Transaction{}, fmt.Errorf("%w: PayDunya's answer does not have this invoice's token", paytype.ErrUnavailable)
	}
	mode := readMode(c.Mode.Text())
	if mode == ModeLive && p.config.Mode == ModeTest && q.Amount != nil {
		return paytype.Transaction{}, fmt.Errorf("%w: the declared invoice is live, and may be real money: check Mode", paytype.ErrMalformed)
	}
	if err := p.checkMode(token, mode); err != nil {
		return paytype.Transaction{}, err
	}
	if mode != "" && mode != p.config.Mode {
		return paytype.Transaction{}, fmt.Errorf("%w: mode %.20q is neither live nor test", paytype.ErrMalformed, mode)
	}
	var custom map[string]adapters.Value
	_ = adapters.DecodeJSON(c.CustomData.JSON(), &custom) // PHP writes an empty map as []
	reference, err := custom[p.config.ReferenceKey].ID("custom_data." + p.config.ReferenceKey)
	if err != nil {
		return paytype.Transaction{}, err
	}
	amount, err := c.amount(p.config.Currency, q.Amount)
	if err != nil {
		return paytype.Transaction{}, err
	}
	transaction := paytype.Transaction{
		Ref:            paytype.Ref{TransactionID: token, Reference: reference},
		Status:         paytype.StatusPending,
		ProviderStatus: c.Status.Text(),
		Receipt:        cmp.Or(c.ProviderReference.Text(), c.ReceiptIdentifier.Text()),
		Amount:         amount,
		Payer:          paytype.Payer{Name: c.Customer.Name.Text(), Phone: c.Customer.Phone.Text(), Email: c.Customer.Email.Text()},
		Metadata:       c.CustomData.Map(),
	}
	switch strings.ToLower(transaction.ProviderStatus) {
	case "completed":
		transaction.Status = paytype.StatusSucceeded
	case "cancelled", "failed":
		transaction.Status = paytype.StatusFailed
	case "pending":
	default:
		transaction.UnknownStatus = true
	}
	return transaction, nil
}

// amount returns the total, less the fees if the payer bore them. The answer does
// not say who did: it shows when the smaller total is the declared amount.
func (c *confirmation) amount(currency string, declared *paytype.Money) (*paytype.Money, error) {
	total, err := c.Invoice.Total.Money(currency)
	if total == nil || declared == nil {
		return total, err
	}
	withoutFees, _ := c.Invoice.WithoutFees.Money(currency) // the total stands without it
	if withoutFees != nil && *withoutFees == *declared && withoutFees.Minor < total.Minor {
		return withoutFees, nil
	}
	return total, nil
}
