package console

import (
	"errors"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

type probePage struct {
	frame
	Posted  bool
	Results []probeResult
}

type probeResult struct {
	alert
	Tone tone
}

// probe offers to test the accounts, and has the workers do so when the form is posted.
func (v *visit) probe() error {
	if !v.access.can(ActionCheck) {
		return errNotAllowed
	}
	page := &probePage{frame: frame{Title: v.say("probe.title"), Section: "home"}, Posted: v.r.Method == http.MethodPost}
	if !page.Posted {
		return v.render(http.StatusOK, "probe", page)
	}
	results, err := v.client.Probe(v.r.Context(), v.access.scope())
	if errors.Is(err, sdk.ErrNoWorker) {
		page.Results = []probeResult{{alert{Title: v.say("alert.no_worker"), Advice: v.say("probe.no_worker")}, toneBad}}
	} else if err != nil {
		return err
	}
	var others []probeResult
	for _, d := range results {
		if d.Failed() {
			page.Results = append(page.Results, probeResult{v.diagnosisAlert(d), toneBad})
			continue
		}
		result := probeResult{alert{Title: v.say("probe.passed."+string(d.Topic), subjectOf(d)), Advice: v.testedFrom(d)}, toneGood}
		if d.Verdict == sdk.VerdictUnsupported {
			result = probeResult{alert{Title: v.say("probe.skipped."+string(d.Topic), subjectOf(d)), Cause: withoutVerdict(d.Cause)}, toneNeutral}
		}
		others = append(others, result)
	}
	page.Results = append(page.Results, others...)
	return v.render(http.StatusOK, "probe", page)
}

func subjectOf(d sdk.Diagnosis) string {
	if d.Account == "" {
		return d.Merchant
	}
	return d.Account
}

// testedFrom names hosts only to those who see the whole installation.
func (v *visit) testedFrom(d sdk.Diagnosis) string {
	if !v.access.AllMerchants || d.Host == "" {
		return ""
	}
	return v.say("probe.host", d.Host)
}

func (v *visit) probeButtons() []button {
	if !v.access.can(ActionCheck) {
		return nil
	}
	return []button{{Label: v.say("probe.title"), URL: v.mount.link("/probe")}}
}

// diagnosisAlert words a failure.
func (v *visit) diagnosisAlert(d sdk.Diagnosis) alert {
	key := "diagnosis." + string(d.Topic)
	a := alert{Title: v.say(key, subjectOf(d)), Advice: v.say(key + ".advice"), Cause: withoutVerdict(d.Cause)}
	if d.Verdict == sdk.VerdictCredentialsRefused {
		a.Advice = v.say("diagnosis.refused_keys")
	}
	switch d.Topic {
	case sdk.TopicCheckouts, sdk.TopicWebhooks:
		a.Advice = v.count(key, d.Count, v.moment(d.At)) + " " + a.Advice
	default:
		a.Advice = v.say("diagnosis.probed", v.moment(d.At)) + " " + a.Advice
	}
	if from := v.testedFrom(d); from != "" {
		a.Advice += " " + from
	}
	return a
}

// untested words what has never been seen to work, which is no fault yet.
func (v *visit) untested(h sdk.Health) []alert {
	var notes []alert
	for _, d := range h.Diagnoses {
		if key := "diagnosis." + string(d.Topic); !d.Failed() {
			notes = append(notes, alert{Title: v.say(key, d.Account), Advice: v.say(key + ".advice")})
		}
	}
	return notes
}

// storageAlerts tries a webhook's writes.
func (v *visit) storageAlerts() []alert {
	err := v.client.CheckStorage(v.r.Context())
	if err == nil || errors.Is(err, sdk.ErrUnsupported) {
		return nil
	}
	a := alert{Title: v.say("alert.storage"), Advice: v.say("alert.storage.advice")}
	if v.access.AllMerchants {
		a.Cause = err.Error()
	}
	return []alert{a}
}
