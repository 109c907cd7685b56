package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// checkWatch finds the reply to a status check by comparing timelines. It never
// compares a worker's clock with its own.
type checkWatch struct {
	client  *sdk.Client
	account string
	ref     sdk.Ref

	timeline sdk.Timeline
	seen     bool
	replies  []sdk.Event

	// reply is the latest that came since the first read.
	reply *sdk.Event

	// queued means that a call is still to be made.
	queued     bool
	lastAnswer string
}

func (w *checkWatch) read(ctx context.Context) (err error) {
	query := sdk.TimelineQuery{Search: cmp.Or(w.ref.TransactionID, w.ref.Reference), Account: w.account}
	if w.timeline, err = w.client.Timeline(ctx, query); err != nil {
		return err
	}
	var replies []sdk.Event
	w.queued = false
	for _, event := range w.timeline.Events {
		switch {
		case event.Kind != sdk.EventCheck, w.ref.TransactionID != "" && event.TransactionID != w.ref.TransactionID:
		case event.Verdict == sdk.VerdictWaiting:
			w.queued, w.lastAnswer = true, event.Detail
		default:
			replies = append(replies, event)
		}
	}
	same := slices.EqualFunc(replies, w.replies, func(a, b sdk.Event) bool { return a.At.Equal(b.At) })
	if w.seen && !same && len(replies) > 0 {
		w.reply = &replies[len(replies)-1]
	}
	w.seen, w.replies = true, replies
	return nil
}
