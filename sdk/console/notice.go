package console

import (
	"slices"
	"time"

	"github.com/payonce/payonce/sdk"
)

// freshDecision is how long a decision is news.
const freshDecision = 5 * time.Minute

// setbacks are the verdicts that undo the good of a decision before them.
var setbacks = []sdk.Verdict{sdk.VerdictFailed, sdk.VerdictDead, sdk.VerdictHeld, sdk.VerdictUnreadable, sdk.VerdictUnconfirmed, sdk.VerdictRefused, sdk.VerdictUnanswered}

// notice says who last did what. It is read from the history, never from the address.
type notice struct {
	Tone tone
	Text string
	sdk.Event

	// Fresh means that it is news.
	Fresh bool
}

func (v *visit) notice(timeline sdk.Timeline) *notice {
	setBack := false
	for _, e := range slices.Backward(timeline.Events) {
		if e.Kind != sdk.EventDecision {
			setBack = setBack || (e.Kind != sdk.EventWebhook && e.Kind != sdk.EventCheck && slices.Contains(setbacks, e.Verdict))
			continue
		}
		n := &notice{Tone: toneNeutral, Text: v.say("notice.last", v.term("verdict", string(e.Verdict))), Event: e, Fresh: v.now().Sub(e.At) < freshDecision}
		if r, asked := refundAskedBy(e, timeline); asked {
			n.Tone, n.Text = refundTones[r.State], v.say("notice.refund_"+string(r.State))
		} else if text, ok := v.lookup("done." + string(e.Verdict)); ok && n.Fresh && !setBack {
			n.Tone, n.Text = toneGood, text
		}
		return n
	}
	return nil
}

// refundAskedBy returns the refund that a decision asked the provider for. A retry
// is taken for one while that refund is open, since the history does not say what was retried.
func refundAskedBy(e sdk.Event, timeline sdk.Timeline) (sdk.Refund, bool) {
	for _, r := range slices.Backward(timeline.Refunds) {
		if r.Source == sdk.RefundRequested && r.TransactionID == e.TransactionID {
			open := r.State == sdk.RefundPending || r.State == sdk.RefundUnanswered
			return r, e.Verdict == sdk.VerdictRefundRequested || (e.Verdict == sdk.VerdictRetried && open)
		}
	}
	return sdk.Refund{}, false
}
