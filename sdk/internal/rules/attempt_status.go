package rules

import (
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// OpenCheck is a question that a provider is still to be asked.
type OpenCheck struct {
	Subject

	// Hinted means that an authentic webhook named it, and Unheard that the
	// provider has not answered since.
	Hinted, Unheard bool

	// Asked means that someone has asked for a call, and Overdue that one is late.
	Asked, Overdue bool

	// These describe the account's latest call, about any payment.
	AccountFailing, KeysRefused bool
}

// Answer is how a status call came out.
type Answer struct {
	Subject
	Verdict paytype.Verdict
	Detail  string
	At      time.Time
}

// AttemptStatus is an attempt that was declared, or that only its provider has told of.
type AttemptStatus struct {
	Attempt
	State   paytype.AttemptState
	Waiting paytype.Waiting
	Answer  Answer
	Asked   bool

	// unanswered is why the latest question about an attempt that had ended got no answer.
	unanswered paytype.Waiting
}

// covers reports whether a question about s would tell of other.
func (s Subject) covers(other Subject) bool {
	if s.TransactionID != "" {
		return s.AccountKey == other.AccountKey && s.TransactionID == other.TransactionID
	}
	return s.AccountKey == other.AccountKey && s.Reference == other.Reference
}

func (d OrderSnapshot) attempts() []AttemptStatus {
	attempts := slices.DeleteFunc(slices.Clone(d.Attempts), func(a Attempt) bool { return !a.Offered() })
	notice := func(s Subject) {
		// A hint that names only the order is about that account's attempts.
		if !slices.ContainsFunc(attempts, func(a Attempt) bool { return a.covers(s) || s.covers(a.Subject) }) {
			attempts = append(attempts, Attempt{Subject: s})
		}
	}
	for _, p := range d.Payments {
		notice(p.asProviderKnows())
	}
	for _, c := range d.Checks {
		if c.Hinted {
			notice(c.Subject)
		}
	}
	statuses := make([]AttemptStatus, len(attempts))
	for i, a := range attempts {
		statuses[i] = d.attemptStatus(a)
	}
	return statuses
}

func (d OrderSnapshot) attemptStatus(a Attempt) AttemptStatus {
	s := AttemptStatus{Attempt: a}
	for _, answer := range d.Answers {
		if a.covers(answer.Subject) {
			s.Answer = answer
		}
	}
	var check OpenCheck
	for _, c := range d.Checks {
		if a.covers(c.Subject) || c.covers(a.Subject) {
			check = OpenCheck{
				Hinted: check.Hinted || c.Hinted, Unheard: check.Unheard || c.Unheard, Asked: check.Asked || c.Asked,
				Overdue: check.Overdue || c.Overdue, AccountFailing: c.AccountFailing, KeysRefused: c.KeysRefused,
			}
		}
	}
	s.Asked = check.Asked

	outcome, trouble := d.outcome(a), troubles[s.Answer.Verdict]
	// A reference can be tried again, so its failure holds only while the provider repeats it.
	failed := outcome == paytype.StatusFailed &&
		(a.TransactionID != "" || (trouble == "" && s.Answer.Verdict != paytype.VerdictPending))
	switch {
	case outcome == paytype.StatusSucceeded:
		s.State = paytype.AttemptPaid
	case !a.WithdrawnAt.IsZero():
		s.State = paytype.AttemptWithdrawn
	case failed && !check.Unheard:
		s.State = paytype.AttemptLapsed
		if slices.ContainsFunc(d.Payments, func(p Payment) bool { return a.covers(p.asProviderKnows()) && !a.lapsedIn(p) }) {
			s.State = paytype.AttemptFailed
		}
	case !a.LapsedAt.IsZero() && !check.Unheard && (!check.Hinted || outcome == paytype.StatusFailed):
		s.State = paytype.AttemptLapsed
	case outcome != "" && outcome != paytype.StatusFailed && !check.Hinted:
		// It was never confirmed, and is left to a person.
		s.State = paytype.AttemptLapsed
	default:
		s.State, s.Waiting = paytype.AttemptOpen, d.waiting(s.Answer, check)
	}
	// It was declared after the order had ended, so its money would be held.
	if s.Waiting == paytype.WaitingForBuyer && d.ClosedByNow() {
		s.State, s.Waiting = paytype.AttemptWithdrawn, ""
	}
	if s.State != paytype.AttemptOpen && s.State != paytype.AttemptPaid {
		s.unanswered = d.unanswered(s.Answer, check)
	}
	// A success can follow a failure, so an attempt is open again while someone waits in vain to hear of it.
	if s.Asked && s.unanswered != "" && s.State != paytype.AttemptWithdrawn {
		s.State, s.Waiting = paytype.AttemptOpen, s.unanswered
	}
	return s
}

// unanswered returns why the latest question about an attempt has had no answer, or "".
// Where there is no status API, the webhook was the answer.
func (d OrderSnapshot) unanswered(latest Answer, check OpenCheck) paytype.Waiting {
	switch trouble := troubles[latest.Verdict]; {
	case trouble == paytype.WaitingForWebhook:
		return ""
	case trouble != "":
		return trouble
	case check.Asked && !d.WorkerAlive:
		return paytype.WaitingForWorker
	case check.Asked && check.KeysRefused:
		return paytype.WaitingForKeys
	case check.Asked && check.AccountFailing:
		return paytype.WaitingForProvider
	default:
		return ""
	}
}

// troubles has the verdicts that say nothing about a payment.
var troubles = map[paytype.Verdict]paytype.Waiting{
	paytype.VerdictUnavailable:        paytype.WaitingForProvider,
	paytype.VerdictRateLimited:        paytype.WaitingForProvider,
	paytype.VerdictUnreadable:         paytype.WaitingForProvider,
	paytype.VerdictCredentialsRefused: paytype.WaitingForKeys,
	paytype.VerdictUnsupported:        paytype.WaitingForWebhook,
}

func (d OrderSnapshot) waiting(latest Answer, check OpenCheck) paytype.Waiting {
	stale := latest.Verdict == "" || check.Overdue || check.Unheard || check.Asked
	switch {
	case troubles[latest.Verdict] != "":
		return troubles[latest.Verdict]
	case stale && !d.WorkerAlive:
		return paytype.WaitingForWorker
	case check.KeysRefused:
		return paytype.WaitingForKeys
	case check.Unheard || (check.Overdue && check.AccountFailing):
		return paytype.WaitingForProvider
	default:
		return paytype.WaitingForBuyer
	}
}
