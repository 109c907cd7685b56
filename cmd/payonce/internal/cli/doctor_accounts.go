package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk"
)

const (
	keysCure     = "give the account current keys, allow this host's address at the provider, and restart or reload"
	providerCure = "check the account's base URL, this host's network and the provider's status"
	probeAgain   = "; then run payonce doctor --probe"
)

// probeTopics has what each part of a probe shows by passing, and its cure.
var probeTopics = map[sdk.Topic]struct{ passed, cure string }{
	sdk.TopicKeys:      {"the provider takes the keys", providerCure},
	sdk.TopicPublicURL: {"the public URL reaches this installation", "correct the public URL, or its DNS, certificate or proxy, so that a POST reaches the receiver with no redirect"},
	sdk.TopicShop:      {"the shop takes a signed test event", "check that the shop is up, has the URL and secret of the merchant's events, and answers 2xx to a type that it does not know"},
	sdk.TopicOperator:  {"the operator's URL takes a signed test event", "check the url and secrets of operator in the server's file, and that it is up"},
}

// diagnosisFindings counts the rest as findings: an account may have several.
func diagnosisFindings(h sdk.Health) []finding {
	findings := withRest(mapped(h.Diagnoses, diagnosisFinding), h.DiagnosisCount)
	if named := len(h.Diagnoses); len(findings) > named {
		findings[named].Detail = fmt.Sprintf("and %d more, of this check or a less urgent one", h.DiagnosisCount-named)
	}
	return findings
}

func diagnosisFinding(d sdk.Diagnosis) finding {
	check, at := string(d.Topic), d.At.UTC().Format(time.RFC3339)
	switch d.Topic {
	case sdk.TopicCheckouts:
		cure := providerCure
		switch d.Verdict {
		case sdk.VerdictCredentialsRefused:
			cure = keysCure
		case sdk.VerdictRefused, sdk.VerdictUnsupported:
			cure = "put right what the provider names, in the checkout or in its dashboard"
		}
		return finding{check, severityProblem, fmt.Sprintf("%s: %s in a row failed, the last at %s on %s: %s", d.Account, count(d.Count, "checkout"), at, d.Host, d.Cause),
			cure + "; the next checkout that works clears this"}
	case sdk.TopicWebhooks:
		return finding{check, severityWarning, fmt.Sprintf("%s: no webhook came for %s that polling found, the last at %s", d.Account, count(d.Count, "payment"), at),
			"check the public URL with payonce doctor --probe, and the webhook URL in the provider's dashboard; the next authentic webhook clears this"}
	case sdk.TopicRetest:
		return finding{check, severityWarning, fmt.Sprintf("%s: the keys have passed a probe since the last checkout failed, at %s: %s", d.Account, at, d.Cause),
			"start one checkout, which need not be paid: a probe does not show that the keys may create payments"}
	case sdk.TopicUntested:
		return finding{check, severityWarning, d.Account + " is untested: its provider has never answered a call or sent a webhook", "run payonce doctor --probe, then make one small payment"}
	case sdk.TopicSecret:
		return finding{"secrets", severitySkipped, d.Account + ": no webhook has come yet", "make one small payment: only a real webhook tests the secret and the URL in the provider's dashboard"}
	default:
		return probeFinding(d)
	}
}

func probeFinding(d sdk.Diagnosis) finding {
	topic, about := probeTopics[d.Topic], d.Account
	if about == "" {
		about = d.Merchant
	}
	f := finding{Check: string(d.Topic), Status: severityOK, Detail: joinNonEmpty(": ", about, topic.passed+", from "+d.Host)}
	switch {
	case d.Failed():
		if d.Verdict == sdk.VerdictCredentialsRefused {
			topic.cure = keysCure
		}
		f.Status, f.Advice = severityProblem, topic.cure+probeAgain
		f.Detail = joinNonEmpty(": ", about, fmt.Sprintf("the probe failed at %s on %s", d.At.UTC().Format(time.RFC3339), d.Host), d.Cause)
	case d.Verdict == sdk.VerdictUnsupported:
		f.Status, f.Detail, f.Advice = severitySkipped, joinNonEmpty(": ", about, d.Cause), "give the workers that setting, to have it tested"
	}
	return f
}

func probeFindings(ctx context.Context, client *sdk.Client) ([]finding, error) {
	results, err := client.Probe(ctx, sdk.Scope{})
	if errors.Is(err, sdk.ErrNoWorker) {
		return []finding{{"probe", severityProblem, "no worker ran the probe", "start a worker" + probeAgain}}, nil
	}
	return mapped(results, probeFinding), err
}

// withProbe adds a probe's findings, without repeating the failures that it has left on record.
func withProbe(findings, probed []finding) []finding {
	return append(slices.DeleteFunc(findings, func(f finding) bool { return slices.Contains(probed, f) }), probed...)
}

func storageFinding(err error) finding {
	switch {
	case errors.Is(err, sdk.ErrUnsupported):
		return finding{"storage", severitySkipped, "the role in DATABASE_URL may not write", "use the app's role to test that a webhook can be stored"}
	case err != nil:
		return finding{"storage", severityProblem, "a webhook cannot be stored, so each is answered 503: " + errorText(err),
			"free space on Postgres's disk, or make the database writable; providers that retry then send them again"}
	default:
		return finding{"storage", severityOK, "a webhook can be stored", ""}
	}
}
