//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/tools/faults/app"
)

var kinds = []kind{
	{name: "receiver killed", perFullRun: 18, lane: "receivers", inject: killReceiver},
	{name: "worker killed", perFullRun: 14, lane: "workers", inject: killWorker},
	{name: "plain asynq worker killed", perFullRun: 6, inject: killMailer},
	{name: "worker frozen past its lease", perFullRun: 8, lane: "freezer", lingers: true, inject: freezeWorker},

	{name: "Postgres stopped in immediate mode", perFullRun: 6, lane: "postgres", inject: stopPostgres},
	{name: "Postgres connections cut", perFullRun: 10, lane: "postgres", inject: cutConnections},
	{name: "reply to a claim lost", perFullRun: 12, lane: "postgres", inject: loseClaimReply},
	{name: "reply to a handler's commit lost", perFullRun: 10, lane: "postgres", inject: loseCommitReply},
	{name: "Postgres read-only", perFullRun: 6, lane: "postgres", inject: makeReadOnly},
	{name: "Postgres restored from a backup", perFullRun: 3, lane: "postgres", lingers: true, inject: restoreBackup},

	{name: "Redis killed", perFullRun: 6, lane: "redis", inject: killRedis},
	{name: "Redis hung", perFullRun: 6, lane: "redis", inject: hangRedis},
	{name: "Redis full", perFullRun: 6, lane: "redis", inject: fillRedis},
	{name: "Redis wiped", perFullRun: 6, lane: "redis", inject: wipeRedis},
	{name: "Redis loses its pending lists", perFullRun: 6, lane: "redis", inject: deletePendingLists},

	{name: "provider slow", perFullRun: 14, lane: "providers", inject: slowProvider},
	{name: "provider rate-limiting", perFullRun: 14, lane: "providers", inject: upsetProvider(simulator.Faults{RateLimited: true, RetryAfter: 2 * time.Second})},
	{name: "provider down", perFullRun: 14, lane: "providers", inject: downProvider},
	{name: "provider answering garbage", perFullRun: 14, lane: "providers", inject: upsetProvider(simulator.Faults{Garbage: true})},

	{name: "checkout killed before any commit", perFullRun: 3, inject: upsetCheckout(app.KilledBeforeCommit)},
	{name: "checkout killed before its call", perFullRun: 3, lingers: true, inject: upsetCheckout(app.KilledBeforeCall)},
	{name: "checkout killed after its call", perFullRun: 3, lingers: true, inject: upsetCheckout(app.KilledAfterCall)},
	{name: "checkout killed after its commits", perFullRun: 3, inject: upsetCheckout(app.KilledAfterCommit)},
	{name: "reply to an attempt's commit lost", perFullRun: 6, inject: loseCheckoutCommit(inAttemptsRow)},
	{name: "answer to a creation call lost", perFullRun: 6, inject: upsetCheckout(app.ProviderAnswerLost)},
	{name: "reply to a link's commit lost", perFullRun: 6, inject: loseCheckoutCommit(inLinksJSON)},
	{name: "link lost on its way to the buyer", perFullRun: 6, inject: upsetCheckout(app.LinkLost)},

	{name: "refund killed before its call", perFullRun: 4, lingers: true, inject: upsetRefund(app.KilledBeforeRefund)},
	{name: "refund killed after its call", perFullRun: 4, lingers: true, inject: upsetRefund(app.KilledAfterRefund)},
	{name: "answer to a refund call lost", perFullRun: 8, inject: upsetRefund(app.RefundAnswerLost)},
	{name: "refund handler kills its process", perFullRun: 4, lingers: true, inject: upsetRefund(app.KilledInOnRefund)},

	{name: "handler fails", perFullRun: 12, inject: provoke(app.Fail)},
	{name: "handler panics", perFullRun: 12, inject: provoke(app.Panic)},
	{name: "handler hangs", perFullRun: 12, inject: provoke(app.Hang)},
	{name: "handler kills its process", perFullRun: 8, inject: provoke(app.Kill)},
	{name: "handler always fails", perFullRun: 5, inject: provoke(app.AlwaysFail)},
	{name: "handler always kills its process", perFullRun: 3, lingers: true, inject: provoke(app.AlwaysKill)},
}

// upsetProvider strikes every merchant at one provider. It takes effect when a call has met the fault.
func upsetProvider(faults simulator.Faults) injection {
	return func(ctx context.Context, w *world, random *rand.Rand) error {
		sims := w.accountsAt(random.IntN(len(w.simulators)))
		set := func(faults simulator.Faults) {
			for _, sim := range sims {
				sim.SetFaults(faults)
			}
		}
		set(faults)
		defer set(simulator.Faults{})
		return holdUntilRise(ctx, between(random, 1, 4), func() (calls int) {
			for _, sim := range sims {
				calls += sim.Calls() + sim.Logins()
			}
			return calls
		})
	}
}

// slowProvider sometimes outlasts the 10 s that a status call may take.
func slowProvider(ctx context.Context, w *world, random *rand.Rand) error {
	return upsetProvider(simulator.Faults{Delay: between(random, 2, 14)})(ctx, w, random)
}

func downProvider(ctx context.Context, w *world, random *rand.Rand) error {
	return upsetProvider(simulator.Faults{Down: true, Disconnect: random.IntN(2) == 0})(ctx, w, random)
}
