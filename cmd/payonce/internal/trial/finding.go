package trial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// Verdict is what became of an assumption.
type Verdict string

// The verdicts. Only Broken blames the adapter.
const (
	Held     Verdict = "held"
	Broken   Verdict = "broken"
	NotTried Verdict = "not_tried"
)

// Finding is about one assumption. It has no secret, and nothing about the payer.
type Finding struct {
	Assumption string  `json:"assumption"`
	Verdict    Verdict `json:"verdict"`

	// Seen is what happened instead, or why it was not tried.
	Seen string `json:"seen,omitempty"`

	// Waived means that the user chose not to try it.
	Waived bool `json:"-"`
}

// The assumptions that come after creation.
const (
	unpaidIsPending  = "an unpaid payment is pending, in a known word"
	pollingFinds     = "polling finds the payment once it is paid"
	keepsItsID       = "the paid payment has the id that creation gave, if it gave one"
	keepsReference   = "the reference comes back whole"
	keepsAmount      = "the amount reported is the amount asked, with no fee added or taken"
	rightZone        = "the time of payment is read in the right zone"
	foundByID        = "the payment is found by its id"
	foundByReference = "the payment is found by its reference"
	webhookNames     = "an authentic webhook names the payment by the same id"
	webhookAgrees    = "the signed webhook says what the status API says"
	unknownNotFound  = `an unknown payment is "not found"`
	closesTwice      = "a payment can be closed, twice, and is then over"
)

func (tr *trial) report(f Finding) {
	tr.reported = append(tr.reported, f.Assumption)
	tr.OnFinding(f)
}

func (tr *trial) notTried(assumption, why string, args ...any) {
	tr.report(Finding{Assumption: assumption, Verdict: NotTried, Seen: fmt.Sprintf(why, args...)})
}

func (tr *trial) assume(held bool, assumption, seen string, args ...any) bool {
	if held {
		tr.report(Finding{Assumption: assumption, Verdict: Held})
	} else {
		tr.report(Finding{Assumption: assumption, Verdict: Broken, Seen: fmt.Sprintf(seen, args...)})
	}
	return held
}

// judge is assume, unless err kept the assumption from being put to the test.
func (tr *trial) judge(err error, held bool, assumption, seen string, args ...any) bool {
	if cure := tr.obstacle(err); !held && cure != "" {
		tr.notTried(assumption, "%s; %s", fmt.Sprintf(seen, args...), cure)
		return false
	}
	return tr.assume(held, assumption, seen, args...)
}

// obstacle returns the cure for an error that says nothing about the adapter, or "".
func (tr *trial) obstacle(err error) string {
	_, otherPayee := errors.AsType[*paytype.PayeeError](err)
	_, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "the run was interrupted"
	case errors.Is(err, paytype.ErrCredentials), errors.Is(err, paytype.ErrNotAuthentic):
		return "check the account's keys" + tr.variables(true)
	case errors.Is(err, paytype.ErrStale):
		return "check this machine's clock"
	case otherPayee:
		return "check which merchant the account is set to" + tr.variables(false)
	case unreachable, errors.Is(err, errNoAnswer):
		if len(tr.Settings["base_url"]) > 0 {
			return "check the network and " + tr.Variable("base_url")
		}
		return "check the network, and try again"
	default:
		return ""
	}
}

// variables lists the free text that was set: the secrets, or the rest.
func (tr *trial) variables(secret bool) string {
	var names []string
	for _, s := range tr.Protocol.Settings {
		if s.FreeText && s.Secret == secret && s.Key != "base_url" && len(tr.Settings[s.Key]) > 0 {
			names = append(names, tr.Variable(s.Key))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ", in " + strings.Join(names, ", ")
}

// listSkipped reports the assumptions that apply to the adapter, and that the run never reached.
func (tr *trial) listSkipped(ctx context.Context) {
	sim, why := tr.Protocol.Simulator, "it needs an earlier step"
	if ctx.Err() != nil {
		why = "the run was interrupted"
	}
	_, closes := tr.Provider.(paytype.Closer)
	unpaid := !slices.Contains(tr.reported, keepsItsID)
	for _, a := range []struct {
		assumption string
		applies    bool
	}{
		{unpaidIsPending, true}, {pollingFinds, true}, {keepsItsID, true}, {keepsReference, true}, {keepsAmount, sim.ReportsAmount},
		{rightZone, unpaid}, {foundByReference, unpaid && sim.FindsByReference}, {webhookNames, true},
		{webhookAgrees, sim.SignsOutcome && tr.Listener != nil}, {unknownNotFound, !sim.NeverSaysNotFound}, {closesTwice, closes},
	} {
		if a.applies && !slices.Contains(tr.reported, a.assumption) {
			tr.notTried(a.assumption, "%s", why)
		}
	}
}
