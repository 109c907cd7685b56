package probe

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// patience is how long the workers may go without finishing a job of a probe.
const patience = 2 * callTimeout

// Ask has the workers probe the accounts, their merchants' shops and perhaps the
// operator's URL. It returns [paytype.ErrNoWorker] unless they finish.
func (p Prober) Ask(ctx context.Context, records []accounts.Record, operator bool) ([]accounts.Outcome, error) {
	workers, err := jobs.LiveWorkers(ctx, p.Pool, jobs.DefaultLease)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(workers, func(w jobs.Worker) bool { return slices.Contains(w.Lanes, jobs.LaneEvents) }) {
		return nil, paytype.ErrNoWorker
	}
	keys, merchants := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		keys[record.Key], merchants[record.Merchant] = true, true
	}
	if operator {
		merchants[""] = true
	}
	id := rand.Int64()
	defer p.withdraw(ctx, id)
	if err := p.queue(ctx, id, records, merchants); err != nil {
		return nil, err
	}
	if err := p.await(ctx, id); err != nil {
		return nil, err
	}
	outcomes, err := accounts.Outcomes(ctx, p.Pool, accounts.TopicKeys, accounts.TopicPublicURL, accounts.TopicShop, accounts.TopicOperator)
	if err != nil {
		return nil, err
	}
	outcomes = slices.DeleteFunc(outcomes, func(o accounts.Outcome) bool {
		if o.Topic == appTopic(o.Account) {
			return !merchants[o.Account] || o.Verdict == paytype.VerdictUnsupported
		}
		return !keys[o.Account]
	})
	here, err := p.tryKeysHere(ctx, outcomes)
	return append(outcomes, here...), err
}

func (p Prober) queue(ctx context.Context, id int64, records []accounts.Record, merchants map[string]bool) error {
	return p.Pool.InTx(ctx, func(tx *pg.Tx) error {
		var queued []jobs.Job
		for _, record := range records {
			job := jobs.Job{}
			job.AccountKey, job.Account = record.Key, record.Name
			queued = append(queued, job)
		}
		for merchant := range merchants {
			queued = append(queued, jobs.Job{Payload: []byte(merchant)})
		}
		for _, job := range queued {
			job.Kind, job.TargetID, job.DueAt = jobs.KindProbe, id, p.Now()
			if err := jobs.Add(ctx, tx, job); err != nil {
				return err
			}
		}
		return nil
	})
}

const ofProbe = `state IN ('waiting', 'running', 'dead') AND lane = 'events' AND kind = 'probe' AND target_id = @id`

func (p Prober) await(ctx context.Context, id int64) error {
	var before int
	for progress := time.Now(); loop.Sleep(ctx, 100*time.Millisecond); {
		open, _, err := pg.First[int](ctx, p.Pool.Query(`SELECT count(*) FROM payonce.jobs WHERE `+ofProbe, pg.Args{"id": id}))
		switch {
		case err != nil || open == 0:
			return err
		case open != before:
			before, progress = open, time.Now()
		case time.Since(progress) > patience:
			return paytype.ErrNoWorker
		}
	}
	return ctx.Err()
}

// withdraw keeps a probe that nobody waits for from running later.
func (p Prober) withdraw(ctx context.Context, id int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	// Failing this, it runs late, which harms nothing.
	_ = p.Pool.Query(`DELETE FROM payonce.jobs WHERE state = 'waiting' AND `+ofProbe, pg.Args{"id": id}).Run(ctx)
}

// tryKeysHere repeats the tries of keys that were made on another host, for the accounts
// that this process has: it calls their providers too, and from another address.
func (p Prober) tryKeysHere(ctx context.Context, workers []accounts.Outcome) ([]accounts.Outcome, error) {
	host, _ := os.Hostname()
	here := make([]accounts.Outcome, len(workers))
	var calls errgroup.Group
	calls.SetLimit(16)
	for i, there := range workers {
		if there.Topic != accounts.TopicKeys || there.Host == host {
			continue
		}
		calls.Go(func() error {
			call, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			account, err := p.Accounts.Keyed(call, there.Account)
			if errors.Is(err, paytype.ErrUnknownAccount) {
				return nil
			}
			if err == nil {
				err = p.tryKeys(call, account)
			}
			here[i] = accounts.NewOutcome(there.Account, accounts.TopicKeys, p.Now(), err)
			return accounts.Disprove(ctx, p.Pool, here[i])
		})
	}
	err := calls.Wait()
	return slices.DeleteFunc(here, func(o accounts.Outcome) bool { return o.Topic == "" }), err
}
