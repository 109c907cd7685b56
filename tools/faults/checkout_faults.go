//go:build unix

package main

import (
	"context"
	"math/rand/v2"

	"github.com/payonce/payonce/tools/faults/app"
)

// upsetCheckout has a mishap befall an order that is then paid with no webhook.
func upsetCheckout(mishap app.Mishap) injection {
	return func(ctx context.Context, w *world, random *rand.Rand) error {
		reference := mishap.Reference(w.newOrder())
		if err := w.traffic.OrderStarted(ctx, random, reference); err != nil {
			return err
		}
		if w.journal().Culprit(reference) == 0 {
			return errMissed
		}
		return nil
	}
}

// What precedes an attempt's reference in each of a checkout's two transactions.
// The first is the first to name it at all.
const (
	inAttemptsRow = ""
	inLinksJSON   = `"reference":"`
)

// loseCheckoutCommit loses the reply to one of a checkout's commits.
func loseCheckoutCommit(before string) injection {
	return func(ctx context.Context, w *world, random *rand.Rand) error {
		reference := w.newOrder()
		lost := w.receiverProxy.LoseReplyAfter(before+reference+"-", "commit\x00")
		if err := w.traffic.OrderStarted(ctx, random, reference); err != nil {
			return err
		}
		select {
		case <-lost:
			return nil
		default:
			// Another fault ended that transaction first.
			return errMissed
		}
	}
}
