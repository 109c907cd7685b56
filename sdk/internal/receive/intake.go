package receive

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/flood"
	"github.com/payonce/payonce/sdk/internal/groupcommit"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

// Connections is how many commits may run at once.
const Connections = 2

const (
	commitBatchSize = 256
	commitQueueSize = 2048
	commitPatience  = 25 * time.Millisecond
	floodFlushEvery = 10 * time.Second
)

// intake commits what the receiver decides, on connections of its own.
type intake struct {
	pool      *pg.Pool
	committer *groupcommit.Committer[*claim.Notice, paytype.Verdict]
	unlogged  flood.Counter
	copies    flood.Copies
	bodies    bodyBudget
	now       func() time.Time
	logger    *slog.Logger

	stop    context.CancelFunc
	stopped chan struct{}
}

func newIntake(pool *pg.Pool, env stage.Env) *intake {
	ctx, stop := context.WithCancel(context.Background())
	in := &intake{
		pool: pool,
		committer: groupcommit.New(groupcommit.Config[*claim.Notice, paytype.Verdict]{
			Commit: func(ctx context.Context, notices []*claim.Notice) ([]paytype.Verdict, error) {
				return claim.Record(ctx, pool, notices)
			},
			BlamesItem: pg.Refused,
			Timeout:    answerTimeout,
			Patience:   commitPatience,
			Writers:    Connections,
			BatchSize:  commitBatchSize,
			QueueSize:  commitQueueSize,
		}),
		now: env.Now, logger: env.Logger, stop: stop, stopped: make(chan struct{}),
	}
	go func() {
		defer close(in.stopped)
		for loop.Sleep(ctx, floodFlushEvery) {
			_ = in.flushCounts(context.Background()) // the counts are kept for the next time
		}
		_ = in.flushCounts(context.Background())
	}()
	return in
}

func (in *intake) close() {
	in.stop()
	<-in.stopped
	in.committer.Close()
}

// flushCounts writes one row for each sort of request that had none of its own.
func (in *intake) flushCounts(ctx context.Context) error {
	counts := in.unlogged.Take()
	if len(counts) == 0 {
		return nil
	}
	var notices []*claim.Notice
	for key, requests := range counts {
		in.logger.Warn("requests were counted but not logged one by one", "account", key.Account, "verdict", key.Verdict, "requests", requests)
		notices = append(notices, &claim.Notice{Entry: audit.Entry{
			Subject: rules.Subject{AccountKey: key.AccountKey, Account: key.Account},
			At:      in.now(), Kind: paytype.EventWebhook, Verdict: paytype.Verdict(key.Verdict), Requests: requests,
			Detail: fmt.Sprintf("%d requests counted but not logged one by one", requests),
		}})
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := claim.Record(ctx, in.pool, notices)
	if err != nil {
		for key, requests := range counts {
			in.unlogged.Add(key, requests)
		}
	}
	return err
}
