package console

import (
	"cmp"

	"github.com/payonce/payonce/sdk"
)

// tone is a CSS class. Colour only repeats what the words say.
type tone string

const (
	toneGood    tone = "good"
	toneBusy    tone = "busy"
	toneWarning tone = "warning"
	toneBad     tone = "bad"
	toneNeutral tone = "neutral"
)

// States and kinds of case share their words with verdicts.
var tones = map[sdk.Verdict]tone{
	sdk.VerdictCredited: toneGood, sdk.VerdictAccepted: toneGood, sdk.VerdictDone: toneGood, sdk.VerdictAgrees: toneGood, sdk.Verdict(sdk.AttemptPaid): toneGood,

	sdk.Verdict(sdk.StateReceived): toneBusy, sdk.VerdictHint: toneBusy, sdk.VerdictWaiting: toneBusy, sdk.Verdict(sdk.AttemptOpen): toneBusy,
	sdk.VerdictAssigned: toneBusy, sdk.VerdictReleased: toneBusy, sdk.VerdictRetried: toneBusy, sdk.VerdictReprocessed: toneBusy,
	sdk.VerdictCheckRequested: toneBusy, sdk.VerdictRefundRequested: toneBusy, sdk.Verdict(sdk.StateRefunding): toneBusy,

	sdk.VerdictHeld: toneWarning, sdk.VerdictUnconfirmed: toneWarning, sdk.VerdictFlagged: toneWarning,
	sdk.VerdictStale: toneWarning, sdk.VerdictInterrupted: toneWarning, sdk.VerdictUnavailable: toneWarning,
	sdk.VerdictRateLimited: toneWarning, sdk.VerdictUnanswered: toneWarning,
	sdk.VerdictDiffers: toneWarning, sdk.Verdict(sdk.CaseDifference): toneWarning, sdk.Verdict(sdk.CaseRefund): toneWarning,

	sdk.VerdictDead: toneBad, sdk.VerdictFailed: toneBad, sdk.VerdictUnreadable: toneBad,
	sdk.VerdictNotAuthentic: toneBad, sdk.VerdictCredentialsRefused: toneBad, sdk.VerdictTooLarge: toneBad,
	sdk.VerdictWrongMethod: toneBad, sdk.VerdictUnknownAccount: toneBad, sdk.VerdictRefused: toneBad,
}

var refundTones = map[sdk.RefundState]tone{
	sdk.RefundPending: toneBusy, sdk.RefundUnanswered: toneWarning, sdk.RefundRefused: toneBad, sdk.RefundDone: toneGood,
}

type badge struct {
	Label string
	Tone  tone
}

func (l locale) badge(set, value string) badge {
	return badge{Label: l.term(set, value), Tone: cmp.Or(tones[sdk.Verdict(value)], toneNeutral)}
}

// paymentState tells a credited payment that has wholly gone back from one that is kept.
func (l locale) paymentState(p sdk.Payment) badge {
	if p.RefundedAfterCredit() {
		p.State = sdk.StateRefunded
	}
	return l.badge("state", string(p.State))
}
