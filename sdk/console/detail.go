package console

import (
	"regexp"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// detail is what the SDK recorded about an event or a case: Text in the reader's
// language, and Cause as a program wrote it.
type detail struct{ Text, Cause string }

var failedAttempt = regexp.MustCompile(`(?s)^(.+?): (?:attempt ([0-9]+): )?(.*)$`)

// failure reads the record of a failed job, such as "success: attempt 6: timeout".
func (l locale) failure(recorded string) detail {
	parts := failedAttempt.FindStringSubmatch(recorded)
	switch {
	case parts == nil:
		return detail{Text: l.job(recorded)}
	case parts[2] == "":
		return detail{Text: l.job(parts[1]), Cause: parts[3]}
	default:
		return detail{Text: l.say("detail.attempt", l.job(parts[1]), parts[2]), Cause: parts[3]}
	}
}

var ledgerRow = regexp.MustCompile(`(?s)^(?:no row around|row (.*?) of) ([0-9-]+ [0-9:]+) UTC(?:, (.*))?$`)

// difference reads where the provider's books differ, and tells its time in the reader's zone.
func (l locale) difference(recorded string) detail {
	parts := ledgerRow.FindStringSubmatch(recorded)
	if parts == nil {
		return detail{Cause: recorded}
	}
	switch at, err := time.Parse("2006-01-02 15:04", parts[2]); {
	case err != nil:
		return detail{Cause: recorded}
	case parts[1] == "":
		return detail{Text: l.say("detail.no_row", l.moment(at))}
	default:
		return detail{Text: l.say("detail.row", parts[1], l.moment(at)), Cause: parts[3]}
	}
}

// job names one of the SDK's jobs, or one of the app's tasks.
func (l locale) job(name string) string {
	if text, ok := l.lookup("job." + name); ok {
		return text
	}
	if name == shopevent.TaskType {
		return l.say("detail.tell_shop")
	}
	return name
}

func (l locale) eventDetail(e sdk.Event) detail {
	switch e.Kind {
	case sdk.EventPayment, sdk.EventLedger:
		if text, ok := l.lookup("reason." + e.Detail); ok {
			return detail{Text: text}
		}
	case sdk.EventDeclaration:
		number, currency, _ := strings.Cut(e.Detail, " ")
		if price, err := sdk.ParseMoney(number, currency); err == nil && e.Verdict == sdk.VerdictLinkCreated {
			return detail{Text: l.money(price)}
		}
	case sdk.EventRefund:
		return detail{Cause: withoutVerdict(e.Detail)}
	case sdk.EventAttempt, sdk.EventTask:
		return l.failure(e.Detail)
	case sdk.EventWebhook, sdk.EventCheck, sdk.EventReprocess:
		return l.providerAnswer(e.Detail)
	}
	return detail{Text: e.Detail}
}

// providerAnswer reads a status, such as "pending (open)", or the error of a call.
func (l locale) providerAnswer(recorded string) detail {
	status, _, _ := strings.Cut(recorded, " (")
	if text, ok := l.lookup("status." + status); ok {
		return detail{Text: text + recorded[len(status):]}
	}
	return detail{Cause: withoutVerdict(recorded)}
}

// withoutVerdict drops the English words that open an error, since a badge or a
// title says the same in the reader's language.
func withoutVerdict(cause string) string {
	for _, verdict := range []error{
		paytype.ErrCredentials, paytype.ErrUnavailable, paytype.ErrNotFound, paytype.ErrUnsupported,
		paytype.ErrMalformed, paytype.ErrNotAuthentic, paytype.ErrStale, paytype.ErrNotPayment,
	} {
		if rest, ok := strings.CutPrefix(cause+": ", verdict.Error()+": "); ok {
			return strings.TrimSuffix(rest, ": ")
		}
	}
	return cause
}
