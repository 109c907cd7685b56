//go:build unix

package app

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"syscall"

	"github.com/payonce/payonce/sdk"
)

// Mishap is what befalls a receiver, once, while it starts an order whose
// reference names it.
type Mishap string

// The names are short, so that an attempt's reference still holds them.
const (
	KilledBeforeCommit Mishap = "K1"
	KilledBeforeCall   Mishap = "K2"
	KilledAfterCall    Mishap = "K3"
	KilledAfterCommit  Mishap = "K4"
	ProviderAnswerLost Mishap = "L3"
	LinkLost           Mishap = "L4"
)

// Reference returns the reference of an order that brings on m.
func (m Mishap) Reference(order string) string { return order + "-" + string(m) }

var mishapOrder = regexp.MustCompile(`FAULT-[0-9]+-([KL][0-9])`)

// befalls reports whether it is time for m, given text that may name an order.
func (j Journal) befalls(m Mishap, text string) bool {
	match := mishapOrder.FindStringSubmatch(text)
	if match == nil || Mishap(match[1]) != m {
		return false
	}
	first, err := j.markCulprit(match[0])
	return first && err == nil
}

func (j Journal) dieOn(m Mishap, text string) {
	if j.befalls(m, text) {
		_ = signalSelf(syscall.SIGKILL) // a process may always signal itself
	}
}

// starter answers an [sdk.Checkout] with its link.
type starter struct {
	client  *sdk.Client
	journal Journal
}

func (s starter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var checkout sdk.Checkout
	if err := json.NewDecoder(r.Body).Decode(&checkout); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.journal.dieOn(KilledBeforeCommit, checkout.Reference)
	link, err := s.client.Start(r.Context(), checkout)
	switch {
	case errors.Is(err, sdk.ErrInvalid), errors.Is(err, sdk.ErrRefused), errors.Is(err, sdk.ErrAlreadyPaid), errors.Is(err, sdk.ErrUnsupported):
		slog.Error("checkout refused", "error", err)
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		// Not 503, which faults of Postgres take as the sign of their effect.
		http.Error(w, err.Error(), http.StatusBadGateway)
	case s.journal.befalls(LinkLost, checkout.Reference):
		panic(http.ErrAbortHandler)
	default:
		s.journal.dieOn(KilledAfterCommit, checkout.Reference)
		_, _ = io.WriteString(w, link.URL)
	}
}

// mishapTransport stands between the adapters and their providers.
type mishapTransport struct {
	http.RoundTripper
	journal Journal
}

func (t mishapTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	var call bytes.Buffer
	if r.GetBody != nil {
		body, err := r.GetBody()
		if err != nil {
			return nil, err
		}
		_, _ = call.ReadFrom(body) // it is in memory
	}
	t.journal.dieOn(KilledBeforeCall, call.String())
	response, err := t.RoundTripper.RoundTrip(r)
	if err != nil || response.StatusCode/100 != 2 {
		return response, err
	}
	t.journal.dieOn(KilledAfterCall, call.String())
	if t.journal.befalls(ProviderAnswerLost, call.String()) {
		return nil, errors.Join(errors.New("the answer was lost on purpose"), response.Body.Close())
	}
	return response, nil
}
