// Package probe tries what an installation depends on, when a person asks. It moves no money.
package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/receive"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

// callTimeout bounds each try.
const callTimeout = 20 * time.Second

// Prober asks for probes, and runs them in a worker.
type Prober struct {
	stage.Env
	Pool      *pg.Pool
	PublicURL string

	// OnProbe may be nil. It is given a merchant, or "" for the operator.
	OnProbe func(ctx context.Context, merchant string) error
}

// Run completes a [jobs.KindProbe]. What fails is its result, and is not tried again.
func (p Prober) Run(ctx context.Context, job jobs.Job) error {
	outcomes := p.try(ctx, job)
	if err := ctx.Err(); err != nil {
		return err
	}
	return jobs.Transact(ctx, p.Pool, job, pg.Timeout, func(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
		taken, err := tx.Take(ctx)
		if !taken {
			return jobs.Step{}, err
		}
		for _, o := range outcomes {
			err = errors.Join(err, accounts.SaveOutcome(ctx, tx, o))
			if o.Topic == accounts.TopicKeys && o.Verdict == paytype.VerdictDone {
				err = errors.Join(err, checks.EndFailures(ctx, tx, o.Account))
			}
		}
		return jobs.Step{}, err
	})
}

// try probes the job's account or, if it has none, the merchant in its payload.
func (p Prober) try(ctx context.Context, job jobs.Job) []accounts.Outcome {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if job.AccountKey == "" {
		merchant, err := string(job.Payload), paytype.ErrUnsupported
		if p.OnProbe != nil {
			err = guard.Run(ctx, func() error { return p.OnProbe(ctx, merchant) })
		}
		return []accounts.Outcome{accounts.NewOutcome(merchant, appTopic(merchant), p.Now(), err)}
	}
	account, unloaded := p.Accounts.ForWork(ctx, job.AccountKey)
	keys, address := unloaded, fmt.Errorf("%w: the account cannot be loaded", paytype.ErrUnsupported)
	if unloaded == nil {
		var calls sync.WaitGroup
		calls.Go(func() { keys = p.tryKeys(ctx, account) })
		address = p.tryPublicURL(ctx, account)
		calls.Wait()
	}
	return []accounts.Outcome{
		accounts.NewOutcome(job.AccountKey, accounts.TopicKeys, p.Now(), keys),
		accounts.NewOutcome(job.AccountKey, accounts.TopicPublicURL, p.Now(), address),
	}
}

func appTopic(merchant string) string {
	if merchant == "" {
		return accounts.TopicOperator
	}
	return accounts.TopicShop
}

// tryKeys asks about a payment that does not exist: only good keys are told so.
func (p Prober) tryKeys(ctx context.Context, account accounts.Account) error {
	ctx, name := p.ForProvider(ctx), "PROBE"+rand.Text()[:15]
	err := guard.Run(ctx, func() (err error) {
		switch provider := account.Provider.(type) {
		case paytype.KeyChecker:
			err = provider.CheckKeys(ctx)
		case paytype.TransactionLister:
			// A provider may refuse the form of a made-up id, but any reference will do.
			_, err = provider.ListTransactions(ctx, paytype.StatusQuery{Ref: paytype.Ref{Reference: name}})
		default:
			_, err = account.Provider.FetchStatus(ctx, paytype.StatusQuery{Ref: paytype.Ref{TransactionID: name, Reference: name}})
		}
		return err
	})
	if errors.Is(err, paytype.ErrNotFound) {
		return nil
	}
	return err
}

// client follows no redirect, as most providers do not.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// tryPublicURL believes only its own database: a copy of the installation would answer alike.
func (p Prober) tryPublicURL(ctx context.Context, account accounts.Account) error {
	stored, err := accounts.PublicURL(ctx, p.Pool)
	if err != nil {
		return err
	}
	public := cmp.Or(p.PublicURL, stored)
	if public == "" {
		return fmt.Errorf("%w: no public URL is set", paytype.ErrUnsupported)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(public, "/")+"/"+account.Name, nil)
	if err != nil {
		return errors.Unwrap(err)
	}
	token, sent, address := rand.Text(), p.Now(), request.URL.Redacted()
	request.Header.Set(receive.ProbeHeader, token)
	request.Close = true
	answer, err := client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return fmt.Errorf("%s did not answer: %w", address, failure.Err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, answer.StatusCode)
	}
	arrived, err := receive.ProbeArrived(ctx, p.Pool, account.Key, token, sent)
	if err == nil && !arrived {
		err = fmt.Errorf("%s answered 200, but the request did not reach this installation's database", address)
	}
	return err
}
