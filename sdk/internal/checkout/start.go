package checkout

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// lease outlasts the call and the commit that follows it. After a crash, it is
	// also how long the buyer waits.
	lease = callTimeout + pg.Timeout

	waitPause = 50 * time.Millisecond
)

// Link has the fields of sdk.Link, which describes them. It is stored as JSON.
type Link struct {
	URL           string            `json:"url"`
	DeepLinks     map[string]string `json:"deep_links,omitempty"`
	QRCode        []byte            `json:"qr_code,omitempty"`
	ExpiresAt     time.Time         `json:"expires_at"`
	TransactionID string            `json:"transaction_id,omitempty"`
	Reference     string            `json:"reference"`
}

// Request is what [Counter.Start] is asked for. Its Reference is the order's.
type Request struct {
	paytype.CreationRequest

	// Total and LinkID are those of a [rules.Start].
	Total, LinkID int64

	// LinkToken is in the return URLs, and is kept out of errors.
	LinkToken string

	Metadata string
}

// start is one call of [Counter.Start].
type start struct {
	Counter
	creator paytype.Creator
	request paytype.CreationRequest
	asked   rules.Start
	attempt rules.Attempt
	token   string

	// begun is set once the attempt has been sent to the database.
	begun bool
}

// Start returns a link to pay the order that request names. No provider's call can
// be repeated safely, so the attempt is committed before the call, and the link is
// returned only once it is committed too.
func (c Counter) Start(ctx context.Context, account accounts.Account, asked Request) (Link, error) {
	creator, ok := account.Provider.(paytype.Creator)
	if !ok {
		return Link{}, fmt.Errorf("%w: account %q cannot create payments; create them yourself, and declare each with Expect", paytype.ErrUnsupported, account.Name)
	}
	order, request := asked.Reference, asked.CreationRequest
	request.Reference = rules.AttemptReference(order, rand.Text()[:rules.AttemptSuffixLength])
	if err := guard.Recover(func() error { return creator.CheckCreation(request) }); err != nil {
		return Link{}, withoutToken(err, asked.LinkToken)
	}
	if err := c.Accounts.Declare(ctx); err != nil {
		return Link{}, err
	}
	payer := sha256.Sum256(fmt.Appendf(nil, "%q %q%s", order, request.Payer, request.Method))
	s := start{Counter: c, creator: creator, request: request, token: asked.LinkToken, asked: rules.Start{Amount: asked.Amount, Total: asked.Total, LinkID: asked.LinkID}, attempt: rules.Attempt{
		Subject: account.Subject(paytype.Ref{Reference: request.Reference}), Merchant: account.Merchant, OrderReference: order,
		Amount: request.Amount.Minor, Currency: request.Amount.Currency, Data: "null", Metadata: asked.Metadata,
		// It is short enough to tell payers, and the methods that they chose, apart without telling who they are.
		PayerHash: fmt.Sprintf("%x", payer[:3]),
	}}

	for giveUp := time.Now().Add(lease); ; {
		other, exists, err := s.begin(ctx)
		switch {
		case err != nil:
			if s.begun {
				// The commit may have gone through, with only its reply lost.
				s.endLease(ctx)
			}
			return Link{}, err
		case !exists:
			return s.createDetached(ctx)
		case other.Offered():
			var link Link
			err := json.Unmarshal([]byte(other.Link), &link)
			return link, err
		case time.Now().After(giveUp):
			return Link{}, fmt.Errorf("%w: earlier calls for this order got no answer", paytype.ErrUnavailable)
		}
		if err := s.await(ctx, other); err != nil {
			return Link{}, err
		}
	}
}

// begin commits the attempt, unless another one serves.
func (s *start) begin(ctx context.Context) (other rules.Attempt, exists bool, err error) {
	err = s.underLock(ctx, s.attempt.Merchant, s.attempt.OrderReference, s.refuse, func(ctx context.Context, tx *pg.Tx, snapshot orders.Snapshot) error {
		now := s.Now()
		terms := snapshot.TermsOfStart(s.asked, now)
		if err := s.setTerms(ctx, tx, snapshot.Order, terms); err != nil {
			return err
		}
		other, exists = snapshot.Under(terms, now).Serving(s.attempt, now)
		if !exists {
			if s.asked.LinkID != 0 {
				if err := snapshot.RefuseVisitorAttempt(s.attempt.AccountKey, now); err != nil {
					return err
				}
			}
			s.attempt.DeclaredAt, s.attempt.ExpiresAt = now, now.Add(s.request.Lifetime)
			s.begun = true
			return beginAttempt(ctx, tx, s.attempt, s.request.Payer, lease)
		}
		if s.attempt.Metadata != "" && s.attempt.Metadata != other.Metadata {
			if err := saveMetadata(ctx, tx, other.Reference, s.attempt.Metadata); err != nil {
				return err
			}
		}
		// A buyer who comes back to a long-lived link is polled for quickly again.
		if other.Offered() && now.Sub(other.DeclaredAt) > s.request.Lifetime/2 {
			other.DeclaredAt = now
			return offerAttempt(ctx, tx, other, now.Add(s.FirstPoll), telemetry.Parent(ctx))
		}
		return nil
	})
	return other, exists, err
}

func (s *start) refuse(order orders.Snapshot) error { return order.RefuseStart(s.asked, s.Now()) }

func (s *start) await(ctx context.Context, other rules.Attempt) error {
	for loop.Sleep(ctx, waitPause) {
		if creating, err := creating(ctx, s.Pool, other.Reference); err != nil || !creating {
			return err
		}
	}
	return leftWaiting(ctx)
}

// leftWaiting tells a caller whose deadline has passed that it was the provider's doing.
func leftWaiting(ctx context.Context) error {
	return fmt.Errorf("%w: it has not answered yet: %w", paytype.ErrUnavailable, ctx.Err())
}

// createDetached goes on when the caller leaves: a double click cancels the first
// request, and the second is waiting for this link.
func (s *start) createDetached(ctx context.Context) (Link, error) {
	var link Link
	done := make(chan error, 1)
	go func() {
		var err error
		link, err = s.create(context.WithoutCancel(ctx))
		done <- err
	}()
	select {
	case err := <-done:
		return link, err
	case <-ctx.Done():
		return Link{}, leftWaiting(ctx)
	}
}

func (s *start) create(ctx context.Context) (Link, error) {
	link, err := s.call(ctx)
	s.recordCall(ctx, s.attempt, err)
	if err == nil {
		err = s.offer(ctx, link)
	}
	if err != nil {
		s.endLease(ctx)
		return Link{}, err
	}
	return link, nil
}

func (s *start) endLease(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	// Failing this, others wait until the lease runs out.
	_ = endLease(ctx, s.Pool, s.attempt.Reference)
}

func (s *start) call(ctx context.Context) (Link, error) {
	ctx, cancel := context.WithTimeout(s.ForProvider(ctx), callTimeout)
	defer cancel()
	created, err := guard.Value(ctx, func() (paytype.Creation, error) { return s.creator.CreatePayment(ctx, s.request) })
	if err == nil {
		err = rules.CheckCreation(created)
	}
	if err != nil {
		return Link{}, withoutToken(classified(err), s.token)
	}
	data, err := json.Marshal(created.Data)
	a := &s.attempt
	a.TransactionID, a.TokenHash, a.Data, a.DeclaredAt = created.TransactionID, rules.HashToken(created.Token), string(data), s.Now()
	if created.ExpiresAt.After(a.DeclaredAt) {
		a.ExpiresAt = created.ExpiresAt
	}
	return Link{
		URL: created.URL, DeepLinks: created.DeepLinks, QRCode: created.QRCode, ExpiresAt: a.ExpiresAt.UTC(),
		TransactionID: a.TransactionID, Reference: a.Reference,
	}, err
}

// classified makes every failure one that an app can act on.
func classified(err error) error {
	for _, kind := range []error{paytype.ErrRefused, paytype.ErrCredentials, paytype.ErrInvalid, paytype.ErrUnsupported, paytype.ErrUnavailable} {
		if errors.Is(err, kind) {
			return err
		}
	}
	return fmt.Errorf("%w: %w", paytype.ErrUnavailable, err)
}

// maskedError matches like its cause, but has no Unwrap that would give the cause's text away.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string        { return e.text }
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e maskedError) As(target any) bool   { return errors.As(e.cause, target) }

// withoutToken is for a provider's refusal, which may quote the return URL.
func withoutToken(err error, token string) error {
	if token == "" {
		return err
	}
	return maskedError{rules.HideLinkToken(err.Error(), token), err}
}

// offer commits the link, or closes the attempt if the order has moved on.
func (s *start) offer(ctx context.Context, link Link) error {
	encoded, err := json.Marshal(link)
	if err != nil {
		return err
	}
	var refusal error
	// Even a paid order is waited for, to have this attempt closed.
	wait := func(orders.Snapshot) error { return nil }
	err = s.underLock(ctx, s.attempt.Merchant, s.attempt.OrderReference, wait, func(ctx context.Context, tx *pg.Tx, snapshot orders.Snapshot) error {
		i := slices.IndexFunc(snapshot.Attempts, func(a rules.Attempt) bool { return a.Reference == s.attempt.Reference })
		refusal = s.refuse(snapshot)
		switch {
		case refusal != nil:
		case i < 0 || !snapshot.Attempts[i].Creating:
			refusal = fmt.Errorf("%w: the provider's answer came too late; start again", paytype.ErrUnavailable)
		case !snapshot.Attempts[i].WithdrawnAt.IsZero():
			refusal = paytype.ErrWithdrawn
		default:
			s.attempt.Link, s.attempt.ExpiresAt = string(encoded), snapshot.Link.Until(s.attempt.ExpiresAt)
			return offerAttempt(ctx, tx, s.attempt, s.Now().Add(s.FirstPoll), telemetry.Parent(ctx))
		}
		if err := saveAttempt(ctx, tx, s.attempt); err != nil || i < 0 {
			return err
		}
		return orders.CloseAttempts(ctx, tx, snapshot.Attempts[i:i+1], s.Now())
	})
	return errors.Join(err, refusal)
}
