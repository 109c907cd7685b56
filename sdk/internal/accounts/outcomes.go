package accounts

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// The topics of an [Outcome]. Package sdk describes them.
const (
	TopicCheckouts = "checkouts"
	TopicKeys      = "keys"
	TopicPublicURL = "public_url"
	TopicShop      = "shop"
	TopicOperator  = "operator"
)

// Outcome is how the latest try of something went.
type Outcome struct {
	// Account is a key. For [TopicShop] it is a merchant, and for [TopicOperator] empty.
	Account string
	Topic   string
	Verdict paytype.Verdict
	Error   string
	Host    string
	At      time.Time

	// Reference is the order of a checkout that failed.
	Reference string

	// Failures counts those in a row. It is zero for a failure that a success elsewhere has ended.
	Failures int
}

// NewOutcome describes a try on this host that ended with err.
func NewOutcome(account, topic string, at time.Time, err error) Outcome {
	host, _ := os.Hostname()
	o := Outcome{Account: account, Topic: topic, Verdict: paytype.VerdictDone, Host: host, At: at}
	switch {
	case err == nil:
		return o
	case errors.Is(err, paytype.ErrCredentials):
		o.Verdict = paytype.VerdictCredentialsRefused
	case errors.Is(err, paytype.ErrRefused), errors.Is(err, paytype.ErrInvalid):
		o.Verdict = paytype.VerdictRefused
	case errors.Is(err, paytype.ErrUnsupported):
		o.Verdict = paytype.VerdictUnsupported
	default:
		o.Verdict = paytype.VerdictUnavailable
	}
	o.Error, o.Failures = text.Clean(err.Error(), text.MaxDetailLength), 1
	return o
}

// SaveOutcome replaces the outcome of its topic. A checkout's success that follows
// a success writes nothing, so that healthy checkouts do not queue for one row.
// An order that is refused again counts once: that is one buyer's number or amount.
func SaveOutcome(ctx context.Context, q pg.DB, o Outcome) error {
	return q.Hot(`
		WITH disproved AS (`+disprove+`)
		INSERT INTO payonce.account_health AS h (account, topic, verdict, error, host, at, failures, reference)
		SELECT @account, @topic, @verdict, @error, @host, @at::timestamptz, @failures::integer, @reference
		WHERE @topic <> 'checkouts' OR @failures > 0
			OR NOT EXISTS (SELECT FROM payonce.account_health WHERE account = @account AND topic = @topic AND verdict = 'done')
		ON CONFLICT (account, topic) DO UPDATE SET verdict = @verdict, error = @error, host = @host, at = @at, reference = @reference,
			failures = CASE
				WHEN @failures = 0 THEN 0
				WHEN @verdict = 'refused' AND h.verdict = 'refused' AND h.reference = @reference THEN h.failures
				ELSE h.failures + 1 END`, pg.Fields(o)).Run(ctx)
}

// disprove lets a success with the account's keys end the other topic's failures on the same host: a
// provider may not allow another's address. A checkout ends those of a probe. A probe creates no payment,
// so it ends only a refusal of the keys, and the verdict stays until a checkout works.
//
// It skips a locked row, or a checkout and a probe could wait for each other.
const disprove = `
	UPDATE payonce.account_health SET failures = 0 WHERE account = @account AND topic IN (
		SELECT topic FROM payonce.account_health
		WHERE @verdict = 'done' AND @topic IN ('checkouts', 'keys') AND account = @account AND topic IN ('checkouts', 'keys') AND topic <> @topic
			AND host = @host AND failures > 0 AND (verdict = 'credentials_refused' OR (verdict = 'unavailable' AND topic = 'keys'))
		FOR UPDATE SKIP LOCKED)`

// Disprove ends the failures that [SaveOutcome] would, and saves nothing.
func Disprove(ctx context.Context, q pg.DB, o Outcome) error {
	return q.Query(disprove, pg.Fields(o)).Run(ctx)
}

// Outcomes returns those of some topics.
func Outcomes(ctx context.Context, q pg.DB, topics ...string) ([]Outcome, error) {
	return pg.List[Outcome](ctx, q.Query(`SELECT * FROM payonce.account_health WHERE topic = ANY (@topics) ORDER BY account, topic`, pg.Args{"topics": topics}))
}

// FailingCheckouts returns the latest failure of each of the accounts whose checkouts are failing now.
func FailingCheckouts(ctx context.Context, q pg.DB, keys []string, now time.Time) ([]Outcome, error) {
	failed, err := pg.List[Outcome](ctx, q.Query(`
		SELECT * FROM payonce.account_health WHERE account = ANY (@keys) AND topic = 'checkouts' AND failures > 0`, pg.Args{"keys": keys}))
	return slices.DeleteFunc(failed, func(o Outcome) bool { return !rules.CheckoutsFail(o.Verdict, o.Failures, now.Sub(o.At)) }), err
}
