package live_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// trial is one payment through an adapter, with no database.
type trial struct {
	// protocol says what the provider is assumed to do.
	protocol simulator.Protocol
	provider paytype.Provider
	out      io.Writer

	// amount and currency may be empty.
	amount, currency string
	payer            paytype.Buyer

	// webhookURL leads to listener. Both may be unset.
	webhookURL, returnURL string
	listener              net.Listener

	pace, payWithin, webhookWithin time.Duration

	// onLink, if set, plays the buyer.
	onLink func(link string)

	broken []string
}

// assume reports one assumption, and what was seen if it did not hold. It prints
// nothing about the payer.
func (tr *trial) assume(held bool, assumption, seen string, args ...any) bool {
	if held {
		fmt.Fprintln(tr.out, "held      ", assumption)
	} else {
		fmt.Fprintf(tr.out, "BROKEN     %s: %s\n", assumption, fmt.Sprintf(seen, args...))
		tr.broken = append(tr.broken, assumption)
	}
	return held
}

// run returns the assumptions that did not hold, or why it could not start.
func (tr *trial) run(ctx context.Context) (broken []string, err error) {
	creator, creates := tr.provider.(paytype.Creator)
	if !creates {
		return nil, errors.New("this adapter cannot create payments")
	}
	request, err := tr.smallestRequest(creator)
	if err != nil {
		return nil, err
	}
	created, err := creator.CreatePayment(ctx, request)
	if !tr.assume(err == nil, fmt.Sprintf("a payment of %s with a 30-character reference is created", request.Amount), "%v", err) {
		return tr.broken, nil
	}
	query := queryFor(request, created)
	webhooks, stop := tr.listen(query.Ref, created.Token)
	defer stop()

	unpaid, err := tr.provider.FetchStatus(ctx, query)
	// A payment that has no id before it is paid may not be listed either.
	unlisted := created.TransactionID == "" && errors.Is(err, paytype.ErrNotFound)
	tr.assume(unlisted || err == nil && unpaid.Status == paytype.StatusPending && !unpaid.UnknownStatus, "an unpaid payment is pending, in a known word", "status %q, error %v", unpaid.ProviderStatus, err)

	fmt.Fprintf(tr.out, "\nPay %s within %s at:\n\n    %s\n\n", request.Amount, tr.payWithin, created.URL)
	if tr.onLink != nil {
		tr.onLink(created.URL)
	}
	paid, err := tr.awaitSuccess(ctx, query)
	if tr.assume(err == nil, "polling finds the payment once it is paid", "%v", err) {
		tr.judgeAnswer(ctx, query, paid)
		tr.judgeWebhook(ctx, webhooks, paid)
	}
	tr.judgeUnknown(ctx, query)
	tr.judgeClosing(ctx, creator, request)
	return tr.broken, nil
}

func newReference() string { return "PAYONCE-FIRST-TRIAL-" + rand.Text()[:10] }

func queryFor(r paytype.CreationRequest, c paytype.Creation) paytype.StatusQuery {
	return paytype.StatusQuery{Ref: paytype.Ref{TransactionID: c.TransactionID, Reference: r.Reference}, Amount: &r.Amount, Data: c.Data}
}

// smallestRequest is for the least whole amount that the adapter takes, unless one was given.
func (tr *trial) smallestRequest(creator paytype.Creator) (r paytype.CreationRequest, err error) {
	const most = 1000
	currency := tr.currency
	if describer, ok := tr.provider.(paytype.Describer); ok {
		currency = cmp.Or(currency, describer.Describe().Currency)
	}
	back := cmp.Or(tr.returnURL, tr.webhookURL)
	r = paytype.CreationRequest{
		Reference: newReference(), WebhookURL: tr.webhookURL, ReturnURL: back, CancelURL: back, Payer: tr.payer,
		ShopName: "payonce", Description: "A first payment", Language: "fr", Lifetime: 15 * time.Minute,
	}
	for units := 1; units <= most; units++ {
		if r.Amount, err = paytype.ParseMoney(cmp.Or(tr.amount, strconv.Itoa(units)), cmp.Or(currency, "XOF")); err != nil {
			return r, err
		}
		err = creator.CheckCreation(r)
		if field, named := errors.AsType[*paytype.FieldError](err); !named || field.Field != "Amount" {
			break
		}
	}
	return r, err
}

// awaitSuccess goes on after a failure, which a success may follow.
func (tr *trial) awaitSuccess(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	for deadline := time.Now().Add(tr.payWithin); ; {
		t, err := tr.provider.FetchStatus(ctx, q)
		if err == nil && t.Status == paytype.StatusSucceeded {
			return t, nil
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return t, errors.Join(fmt.Errorf("no success within %s; the last status was %q", tr.payWithin, t.ProviderStatus), err)
		}
		time.Sleep(tr.pace)
	}
}

func (tr *trial) judgeAnswer(ctx context.Context, q paytype.StatusQuery, paid paytype.Transaction) {
	tr.assume(paid.TransactionID != "" && paid.TransactionID == cmp.Or(q.TransactionID, paid.TransactionID),
		"the paid payment has the id that creation gave, if it gave one", "%q, then %q", q.TransactionID, paid.TransactionID)
	tr.assume(paid.Reference == q.Reference, "the reference comes back whole", "%q", paid.Reference)
	if tr.protocol.ReportsAmount {
		tr.assume(paid.Amount != nil && *paid.Amount == *q.Amount, "the amount reported is the amount asked, with no fee added or taken", "%v", paid.Amount)
	}
	if !paid.PaidAt.IsZero() {
		tr.assume(time.Since(paid.PaidAt).Abs() < 20*time.Minute, "the time of payment is read in the right zone", "%v", paid.PaidAt)
	}

	other, assumption := q, "the payment is found by its id"
	if other.TransactionID = paid.TransactionID; q.TransactionID != "" {
		if !tr.protocol.FindsByReference {
			return
		}
		other.TransactionID, assumption = "", "the payment is found by its reference"
	}
	found, err := tr.provider.FetchStatus(ctx, other)
	tr.assume(err == nil && found.Status == paytype.StatusSucceeded && found.TransactionID == paid.TransactionID,
		assumption, "id %q, status %q, error %v", found.TransactionID, found.ProviderStatus, err)
}

func (tr *trial) judgeUnknown(ctx context.Context, q paytype.StatusQuery) {
	if tr.protocol.NeverSaysNotFound {
		return
	}
	q.Reference, q.Data = newReference(), nil
	if q.TransactionID != "" {
		q.TransactionID = tr.protocol.NewID(simulator.Order{Reference: q.Reference, AttemptID: q.Reference}, time.Now())
	}
	_, err := tr.provider.FetchStatus(ctx, q)
	tr.assume(errors.Is(err, paytype.ErrNotFound), `an unknown payment is "not found"`, "error %v", err)
}

// judgeClosing makes a second payment, whose link nobody is shown.
func (tr *trial) judgeClosing(ctx context.Context, creator paytype.Creator, r paytype.CreationRequest) {
	closer, closes := tr.provider.(paytype.Closer)
	if !closes {
		return
	}
	r.Reference = newReference()
	var closed paytype.Transaction
	created, err := creator.CreatePayment(ctx, r)
	if q := queryFor(r, created); err == nil {
		if err = errors.Join(closer.ClosePayment(ctx, q), closer.ClosePayment(ctx, q)); err == nil {
			closed, err = tr.provider.FetchStatus(ctx, q)
		}
	}
	tr.assume(err == nil && closed.Status == paytype.StatusFailed, "a payment can be closed, twice, and is then over", "status %q, error %v", closed.ProviderStatus, err)
}
