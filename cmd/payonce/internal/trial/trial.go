// Package trial makes one payment through an adapter, with no database. It reports
// which of the adapter's assumptions held, and records what was exchanged.
package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// Config describes a trial.
type Config struct {
	// Protocol's simulator says what the provider is assumed to do.
	Protocol plugin.Protocol

	// Provider was opened with Settings.
	Provider paytype.Provider
	Settings plugin.Values

	// Variable names where a setting comes from, for a finding to point at.
	Variable func(key string) string

	// Amount and Currency may be empty.
	Amount, Currency string
	Payer            paytype.Buyer

	// WebhookURL leads to Listener. Both may be unset.
	WebhookURL, ReturnURL string
	Listener              net.Listener

	// Pace is the pause between polls.
	Pace, PayWithin, WebhookWithin time.Duration

	// OnLink has the buyer pay what host created, and OnFinding hears of each finding as it is made.
	OnLink    func(link string, amount paytype.Money, host string)
	OnFinding func(Finding)
}

type trial struct {
	Config
	recorder

	// reported has the assumptions that have a finding.
	reported []string
}

// Run returns the exchange, masked. It has no steps if the provider could not be asked
// for a payment. An error means that nothing was sent.
func Run(ctx context.Context, config Config) (recording.Recording, error) {
	tr := &trial{Config: config, recorder: recorder{provider: config.Provider}}
	creator, creates := tr.Provider.(paytype.Creator)
	if !creates {
		return recording.Recording{}, errors.New("this adapter cannot create payments")
	}
	request, err := tr.smallestRequest(creator)
	if err != nil {
		return recording.Recording{}, err
	}
	heard := tr.run(ctx, request)
	tr.listSkipped(ctx)
	if !heard {
		return recording.Recording{}, nil
	}
	return tr.masked(config), nil
}

// run reports whether the exchange is worth keeping, as an answer that the adapter cannot read is.
func (tr *trial) run(ctx context.Context, request paytype.CreationRequest) bool {
	// Some providers test the webhook's URL before they create a payment.
	webhooks := tr.listen(request.Reference)
	defer webhooks.close()
	created, err := tr.create(ctx, request)
	creates := fmt.Sprintf("a payment of %s with a 30-character reference is created", request.Amount)
	if err != nil && ctx.Err() != nil {
		tr.notTried(creates, "the run was interrupted")
		return false
	}
	if errors.Is(err, paytype.ErrRefused) && tr.Amount == "" {
		err = fmt.Errorf("%w; if the amount is too small, give --amount", err)
	}
	if !tr.judge(err, err == nil, creates, "%v", err) {
		return tr.obstacle(err) == ""
	}
	query := queryFor(request, created)
	webhooks.declare(query.Ref, created.Token)

	unpaid, err := tr.fetch(ctx, query)
	// A payment that has no id before it is paid may not be listed either.
	unlisted := created.TransactionID == "" && errors.Is(err, paytype.ErrNotFound)
	tr.judge(err, unlisted || err == nil && unpaid.Status == paytype.StatusPending && !unpaid.UnknownStatus, unpaidIsPending, "status %q, error %v", unpaid.ProviderStatus, err)

	tr.OnLink(created.URL, request.Amount, tr.host)
	paid, err := tr.awaitSuccess(ctx, query)
	switch {
	case err == nil && paid.Status == paytype.StatusSucceeded:
		tr.assume(true, pollingFinds, "")
		tr.judgeAnswer(ctx, query, paid)
		tr.judgeWebhook(ctx, webhooks, paid)
	case ctx.Err() != nil:
		tr.notTried(pollingFinds, "the run was interrupted; %s", tr.abandon(ctx, query))
	case err == nil && !paid.UnknownStatus, query.TransactionID == "" && errors.Is(err, paytype.ErrNotFound):
		tr.notTried(pollingFinds, "nobody paid within %s (--wait), going by the status %q; %s. If you did pay, report it", tr.PayWithin, paid.ProviderStatus, tr.abandon(ctx, query))
	default:
		tr.judge(err, false, pollingFinds, "status %q, error %v; %s", paid.ProviderStatus, err, tr.abandon(ctx, query))
	}
	if payee := webhooks.otherPayee.Load(); payee != nil {
		tr.notTried("webhooks name this account as the payee", "one was answered 503: %v; %s", payee, tr.obstacle(payee))
	}
	if ctx.Err() == nil {
		tr.judgeUnknown(ctx, query)
		tr.judgeClosing(ctx, request)
	}
	return true
}

// abandon closes a link that nobody will watch any more, and says what became of it.
func (tr *trial) abandon(ctx context.Context, q paytype.StatusQuery) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if _, closes := tr.Provider.(paytype.Closer); closes && tr.closePayment(ctx, q) == nil {
		return "the link is now closed"
	}
	return "the link may still be open, so do not pay it"
}

func newReference() string { return "PAYONCE-FIRST-TRIAL-" + rand.Text()[:10] }

func queryFor(r paytype.CreationRequest, c paytype.Creation) paytype.StatusQuery {
	return paytype.StatusQuery{Ref: paytype.Ref{TransactionID: c.TransactionID, Reference: r.Reference}, Amount: &r.Amount, Data: c.Data}
}

// smallestRequest is for the least whole amount that the adapter takes, unless one was given.
func (tr *trial) smallestRequest(creator paytype.Creator) (r paytype.CreationRequest, err error) {
	const most = 1000
	currency := tr.Currency
	if describer, ok := tr.Provider.(paytype.Describer); ok {
		currency = cmp.Or(currency, describer.Describe().Currency)
	}
	back := cmp.Or(tr.ReturnURL, tr.WebhookURL)
	r = paytype.CreationRequest{
		Reference: newReference(), WebhookURL: tr.WebhookURL, ReturnURL: back, CancelURL: back, Payer: tr.Payer,
		ShopName: "payonce", Description: "A first payment", Language: "fr", Lifetime: 15 * time.Minute,
	}
	for units := 1; units <= most; units++ {
		if r.Amount, err = paytype.ParseMoney(cmp.Or(tr.Amount, strconv.Itoa(units)), cmp.Or(currency, "XOF")); err != nil {
			return r, err
		}
		err = creator.CheckCreation(r)
		if field, named := errors.AsType[*paytype.FieldError](err); !named || field.Field != "Amount" {
			break
		}
	}
	return r, err
}

// awaitSuccess goes on after a failure, which a success may follow. It returns the last answer.
func (tr *trial) awaitSuccess(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	for deadline := time.Now().Add(tr.PayWithin); ; {
		t, err := tr.fetch(ctx, q)
		_, otherPayee := errors.AsType[*paytype.PayeeError](err)
		if err == nil && t.Status == paytype.StatusSucceeded || otherPayee || time.Now().After(deadline) || ctx.Err() != nil {
			return t, err
		}
		select {
		case <-time.After(tr.Pace):
		case <-ctx.Done():
		}
	}
}

func (tr *trial) judgeAnswer(ctx context.Context, q paytype.StatusQuery, paid paytype.Transaction) {
	tr.assume(paid.TransactionID != "" && paid.TransactionID == cmp.Or(q.TransactionID, paid.TransactionID),
		keepsItsID, "%q, then %q", q.TransactionID, paid.TransactionID)
	tr.assume(paid.Reference == q.Reference, keepsReference, "%q", paid.Reference)
	if tr.Protocol.Simulator.ReportsAmount {
		tr.assume(paid.Amount != nil && *paid.Amount == *q.Amount, keepsAmount, "%v", paid.Amount)
	}
	if !paid.PaidAt.IsZero() {
		tr.assume(time.Since(paid.PaidAt).Abs() < 20*time.Minute, rightZone, "%v", paid.PaidAt)
	}

	other, assumption := q, foundByID
	if other.TransactionID = paid.TransactionID; q.TransactionID != "" {
		if !tr.Protocol.Simulator.FindsByReference {
			return
		}
		other.TransactionID, assumption = "", foundByReference
	}
	found, err := tr.fetch(ctx, other)
	tr.judge(err, err == nil && found.Status == paytype.StatusSucceeded && found.TransactionID == paid.TransactionID,
		assumption, "id %q, status %q, error %v", found.TransactionID, found.ProviderStatus, err)
}

func (tr *trial) judgeUnknown(ctx context.Context, q paytype.StatusQuery) {
	if tr.Protocol.Simulator.NeverSaysNotFound {
		return
	}
	q.Reference, q.Data = newReference(), nil
	if q.TransactionID != "" {
		q.TransactionID = tr.Protocol.Simulator.NewID(simulator.Order{Reference: q.Reference, AttemptID: q.Reference}, time.Now())
	}
	_, err := tr.fetch(ctx, q)
	tr.judge(err, errors.Is(err, paytype.ErrNotFound), unknownNotFound, "error %v", err)
}

// judgeClosing makes a second payment, whose link nobody is shown.
func (tr *trial) judgeClosing(ctx context.Context, r paytype.CreationRequest) {
	if _, closes := tr.Provider.(paytype.Closer); !closes {
		return
	}
	r.Reference = newReference()
	var closed paytype.Transaction
	created, err := tr.create(ctx, r)
	if q := queryFor(r, created); err == nil {
		if err = errors.Join(tr.closePayment(ctx, q), tr.closePayment(ctx, q)); err == nil {
			closed, err = tr.fetch(ctx, q)
		}
	}
	tr.judge(err, err == nil && closed.Status == paytype.StatusFailed, closesTwice, "status %q, error %v", closed.ProviderStatus, err)
}
