package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHealthcheckPassesOnlyOnA200(t *testing.T) {
	t.Parallel()
	for status, code := range map[int]int{http.StatusOK: 0, http.StatusServiceUnavailable: 1, http.StatusFound: 1} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if assert.Equal(t, "/healthz", r.URL.Path) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			}
		}))
		t.Cleanup(server.Close)
		environment{}.run(t, code, "healthcheck", server.Listener.Addr().String())
	}
	mute := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer mute.Close()
	assert.Contains(t, environment{}.run(t, 1, "healthcheck", mute.Listener.Addr().String()).stderr, "did not answer")
	assert.Contains(t, environment{}.run(t, 2, "healthcheck", "8080").stderr, "must be a host and a port")
}
