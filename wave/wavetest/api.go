package wavetest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
)

type api struct{ backend *simulator.Backend }

func newAPI(backend *simulator.Backend) http.Handler {
	a := api{backend}
	mux := http.NewServeMux()
	a.routeBooks(mux)
	mux.HandleFunc("GET /v1/checkout/sessions/search", a.search)
	mux.HandleFunc("GET /v1/checkout/sessions/{id}", a.session)
	mux.HandleFunc("POST /v1/checkout/sessions", a.create)
	mux.HandleFunc("POST /v1/checkout/sessions/{id}/expire", a.expire)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code := a.authenticate(r); code != "" {
			simulator.WriteJSON(w, http.StatusUnauthorized, problem{code, "The request was not authenticated."})
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// authenticate returns Wave's error code, or nothing for a good request.
func (a api) authenticate(r *http.Request) string {
	credentials := a.backend.Credentials()
	authorization, signed := r.Header.Get("Authorization"), r.Header.Get("Wave-Signature")
	switch {
	case authorization == "":
		return "missing-auth-header"
	case !a.backend.Accepts(authorization, "Bearer "+credentials.APIKey):
		return "no-matching-api-key"
	case credentials.APISecret == "":
		return ""
	case signed == "":
		return "missing-signature"
	}
	var seconds int64
	if _, err := fmt.Sscanf(signed, "t=%d,", &seconds); err != nil {
		return "invalid-signature-format"
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil || signed != signature(credentials.APISecret, seconds, body) {
		return "invalid-signature"
	}
	// Callers sign with the machine's clock, even when the simulator has its own.
	if age := time.Since(time.Unix(seconds, 0)); age > 5*time.Minute || age < -30*time.Second {
		return "expired-signature-timestamp"
	}
	return ""
}

func (a api) session(w http.ResponseWriter, r *http.Request) {
	p, found := a.backend.Find(r.PathValue("id"))
	if !found || p.NotIncome {
		simulator.WriteJSON(w, http.StatusNotFound, noSuchSession)
		return
	}
	simulator.WriteJSON(w, http.StatusOK, newSession(p, a.backend.Now()))
}

func (a api) search(w http.ResponseWriter, r *http.Request) {
	reference := r.URL.Query().Get("client_reference")
	if reference == "" {
		simulator.WriteJSON(w, http.StatusBadRequest, problem{"request-validation-error", "client_reference is required."})
		return
	}
	sessions := []session{}
	for _, p := range a.backend.FindByReference(reference) {
		if !p.NotIncome {
			sessions = append(sessions, newSession(p, a.backend.Now()))
		}
	}
	// Wave promises no order, so the latest comes first.
	slices.SortStableFunc(sessions, func(a, b session) int { return strings.Compare(b.WhenCreated, a.WhenCreated) })
	simulator.WriteJSON(w, http.StatusOK, map[string][]session{"result": sessions})
}
