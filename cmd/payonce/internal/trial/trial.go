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

	// Amount and Currency may be empty.
	Amount, Currency string
	Payer            paytype.Buyer

	// WebhookURL leads to Listener. Both may be unset.
	WebhookURL, ReturnURL string
	Listener              net.Listener

	// Pace is the pause between polls.
	Pace, PayWithin, WebhookWithin time.Duration

	// OnLink has the buyer pay, and OnFinding hears of each finding as it is made.
	OnLink    func(link string, amount paytype.Money)
	OnFinding func(Finding)
}

// Verdict is what became of an assumption.
type Verdict string

// The verdicts.
const (
	Held     Verdict = "held"
	Broken   Verdict = "broken"
	NotTried Verdict = "not_tried"
)

// Finding is about one assumption. It has no secret, and nothing about the payer.
type Finding struct {
	Assumption string  `json:"assumption"`
	Verdict    Verdict `json:"verdict"`

	// Seen is what happened instead.
	Seen string `json:"seen,omitempty"`
}

type trial struct {
	Config
	recorder
}

func (tr *trial) assume(held bool, assumption, seen string, args ...any) bool {
	if held {
		tr.OnFinding(Finding{Assumption: assumption, Verdict: Held})
	} else {
		tr.OnFinding(Finding{Assumption: assumption, Verdict: Broken, Seen: fmt.Sprintf(seen, args...)})
	}
	return held
}

// Run returns the exchange, masked. An error means that nothing was sent.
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
	tr.run(ctx, request)
	return tr.masked(config), nil
}

func (tr *trial) run(ctx context.Context, request paytype.CreationRequest) {
	// Some providers test the webhook's URL before they create a payment.
	webhooks := tr.listen(request.Reference)
	defer webhooks.close()
	created, err := tr.create(ctx, request)
	if !tr.assume(err == nil, fmt.Sprintf("a payment of %s with a 30-character reference is created", request.Amount), "%v", err) {
		return
	}
	query := queryFor(request, created)
	webhooks.declare(query.Ref, created.Token)

	unpaid, err := tr.fetch(ctx, query)
	// A payment that has no id before it is paid may not be listed either.
	unlisted := created.TransactionID == "" && errors.Is(err, paytype.ErrNotFound)
	tr.assume(unlisted || err == nil && unpaid.Status == paytype.StatusPending && !unpaid.UnknownStatus, "an unpaid payment is pending, in a known word", "status %q, error %v", unpaid.ProviderStatus, err)

	tr.OnLink(created.URL, request.Amount)
	paid, err := tr.awaitSuccess(ctx, query)
	if ctx.Err() != nil {
		return
	}
	if tr.assume(err == nil, "polling finds the payment once it is paid", "%v", err) {
		tr.judgeAnswer(ctx, query, paid)
		tr.judgeWebhook(ctx, webhooks, paid)
	}
	if ctx.Err() == nil {
		tr.judgeUnknown(ctx, query)
		tr.judgeClosing(ctx, request)
	}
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

// awaitSuccess goes on after a failure, which a success may follow.
func (tr *trial) awaitSuccess(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	for deadline := time.Now().Add(tr.PayWithin); ; {
		t, err := tr.fetch(ctx, q)
		if err == nil && t.Status == paytype.StatusSucceeded {
			return t, nil
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return t, errors.Join(fmt.Errorf("no success within %s; the last status was %q", tr.PayWithin, t.ProviderStatus), err)
		}
		select {
		case <-time.After(tr.Pace):
		case <-ctx.Done():
		}
	}
}

func (tr *trial) judgeAnswer(ctx context.Context, q paytype.StatusQuery, paid paytype.Transaction) {
	tr.assume(paid.TransactionID != "" && paid.TransactionID == cmp.Or(q.TransactionID, paid.TransactionID),
		"the paid payment has the id that creation gave, if it gave one", "%q, then %q", q.TransactionID, paid.TransactionID)
	tr.assume(paid.Reference == q.Reference, "the reference comes back whole", "%q", paid.Reference)
	if tr.Protocol.Simulator.ReportsAmount {
		tr.assume(paid.Amount != nil && *paid.Amount == *q.Amount, "the amount reported is the amount asked, with no fee added or taken", "%v", paid.Amount)
	}
	if !paid.PaidAt.IsZero() {
		tr.assume(time.Since(paid.PaidAt).Abs() < 20*time.Minute, "the time of payment is read in the right zone", "%v", paid.PaidAt)
	}

	other, assumption := q, "the payment is found by its id"
	if other.TransactionID = paid.TransactionID; q.TransactionID != "" {
		if !tr.Protocol.Simulator.FindsByReference {
			return
		}
		other.TransactionID, assumption = "", "the payment is found by its reference"
	}
	found, err := tr.fetch(ctx, other)
	tr.assume(err == nil && found.Status == paytype.StatusSucceeded && found.TransactionID == paid.TransactionID,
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
	tr.assume(errors.Is(err, paytype.ErrNotFound), `an unknown payment is "not found"`, "error %v", err)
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
	tr.assume(err == nil && closed.Status == paytype.StatusFailed, "a payment can be closed, twice, and is then over", "status %q, error %v", closed.ProviderStatus, err)
}
