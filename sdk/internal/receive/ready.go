package receive

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Ready returns why a webhook could not be committed now, if it could not. It
// writes nothing, unless one has failed to commit: then only a write ends the doubt.
func (rc *Receiver) Ready(ctx context.Context) error {
	failures := rc.failedCommits.Load()
	if failures == 0 {
		// This changes nothing, but fails on a database that is read-only.
		return rc.Lookups.Query(`DELETE FROM payonce.account_health WHERE false`).Run(ctx)
	}
	if err := TryClaim(ctx, rc.Lookups, rc.Now()); err != nil {
		return err
	}
	// The count of the webhooks that failed is a real commit.
	if err := rc.intake.flushCounts(ctx); err != nil {
		return err
	}
	rc.failedCommits.CompareAndSwap(failures, 0)
	return nil
}

var errRollBack = errors.New("roll back")

// TryClaim makes a webhook's writes, and rolls them back.
func TryClaim(ctx context.Context, pool *pg.Pool, now time.Time) error {
	outcome := paytype.Transaction{Ref: paytype.Ref{TransactionID: rand.Text()}, Status: paytype.StatusSucceeded}
	notice := &claim.Notice{Claim: claim.New(outcome, claim.Stamp{}, paytype.SourceWebhook)}
	notice.At, notice.Kind, notice.TransactionID = now, paytype.EventWebhook, outcome.TransactionID
	// A full disk may leave room in a page, but not for two pages that do not compress.
	notice.Body = make([]byte, 16<<10)
	_, _ = rand.Read(notice.Body) // it never fails
	err := pool.InTx(ctx, func(tx *pg.Tx) error {
		if _, err := claim.Record(ctx, tx, []*claim.Notice{notice}); err != nil {
			return err
		}
		return errRollBack
	})
	if errors.Is(err, errRollBack) {
		return nil
	}
	return err
}

// ProbeHeader marks an empty request as a probe of the public URL. The receiver logs
// its value, so the sender can see whether the request reached its own database.
const ProbeHeader = "Payonce-Probe"

func isProbe(r *http.Request) bool { return r.ContentLength == 0 && r.Header.Get(ProbeHeader) != "" }

func probeDetail(token string) string { return "a probe of the public URL: " + text.Clean(token, 32) }

// ProbeArrived reports whether a receiver has logged the probe that was sent at about that time.
func ProbeArrived(ctx context.Context, q pg.DB, accountKey, token string, sent time.Time) (bool, error) {
	arrived, _, err := pg.First[bool](ctx, q.Query(`
		SELECT true FROM payonce.audit_log
		WHERE account_key = @account_key AND at > @since AND kind = 'webhook' AND verdict = 'not_payment' AND detail = @detail ORDER BY at DESC LIMIT 1`,
		pg.Args{"account_key": accountKey, "since": sent.Add(-time.Hour), "detail": probeDetail(token)}))
	return arrived, err
}
