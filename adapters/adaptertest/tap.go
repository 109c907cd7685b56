package adaptertest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// tap stands in front of the simulator's API, to see and replace its answers.
type tap struct {
	real      http.Handler
	loginPath string
	secrets   *secrets

	mu       sync.Mutex
	override http.HandlerFunc
	last     *httptest.ResponseRecorder
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, credential, found := strings.Cut(r.Header.Get("Authorization"), " "); found {
		t.secrets.add(credential)
	}
	t.mu.Lock()
	override := t.override
	t.mu.Unlock()
	if override != nil {
		override(w, r)
		return
	}
	answer := t.record(r)
	if r.URL.Path != t.loginPath {
		t.mu.Lock()
		t.last = answer
		t.mu.Unlock()
	}
	replay(w, answer, answer.Code)
}

func (t *tap) record(r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	t.real.ServeHTTP(answer, r)
	return answer
}

// lastAnswer returns the API's latest answer, logins apart.
func (t *tap) lastAnswer() *httptest.ResponseRecorder {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last == nil {
		return httptest.NewRecorder()
	}
	return t.last
}

// answerAll hands every call to handler. nil restores the API.
func (t *tap) answerAll(handler http.HandlerFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.override = handler
}

// answerStatusCalls is answerAll, but lets logins through.
func (t *tap) answerStatusCalls(handler http.HandlerFunc) {
	t.answerAll(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == t.loginPath {
			t.real.ServeHTTP(w, r)
			return
		}
		handler(w, r)
	})
}

func replay(w http.ResponseWriter, answer *httptest.ResponseRecorder, statusCode int) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(statusCode)
	_, _ = w.Write(answer.Body.Bytes()) // a caller that left needs no answer
}

func fixedAnswer(statusCode int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(statusCode)
		_, _ = w.Write([]byte(body)) // a caller that left needs no answer
	}
}
