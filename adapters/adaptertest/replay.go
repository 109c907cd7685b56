package adaptertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

// Replay gives an adapter the answers and webhooks in a file from "payonce
// first-payment", on loopback. The error has a line for each that it now reads otherwise.
//
// The file's protocol must be among protocols. Every call of an adapters.Client, and every
// URL setting, leads to the recording. Verify is not tried, since masking breaks a signature.
func Replay(ctx context.Context, protocols []plugin.Protocol, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("adaptertest: %w", err)
	}
	var recorded recording.Recording
	if err = json.Unmarshal(content, &recorded); err == nil {
		err = replayRecording(ctx, protocols, recorded)
	}
	if err != nil {
		return fmt.Errorf("adaptertest: %s: %w", file, err)
	}
	return nil
}

func replayRecording(ctx context.Context, protocols []plugin.Protocol, recorded recording.Recording) error {
	i := slices.IndexFunc(protocols, func(p plugin.Protocol) bool { return p.Name == recorded.Protocol })
	switch {
	case len(recorded.Steps) == 0:
		return errors.New("the file has no steps")
	case i < 0:
		return fmt.Errorf("the protocol %q is not among those given", recorded.Protocol)
	}
	api := &recordedAPI{}
	server := httptest.NewServer(api)
	defer server.Close()
	ctx = wiretap.Divert(ctx, server.URL)
	provider, err := openRecorded(protocols[i], recorded.Settings, server.URL)
	if err != nil {
		return err
	}
	if closer, ok := provider.(io.Closer); ok {
		defer closer.Close()
	}

	var faults []error
	for i, step := range recorded.Steps {
		api.begin(step.Calls)
		outcome := step.Run(ctx, provider)
		if unknown := api.unknownCall(); unknown != "" {
			faults = append(faults, fmt.Errorf("step %d: the adapter called %s, which was not recorded", i+1, unknown))
		} else if got := outcome.Result(); got != step.Result {
			faults = append(faults, fmt.Errorf("step %d: recorded as %+v, and now read as %+v (error: %s)", i+1, step.Result, got, fmt.Sprint(outcome.Err)))
		}
	}
	return errors.Join(faults...)
}

// openRecorded keeps as much of the recorded account as the constructor takes. One that
// checks the form of a key refuses it masked, and gets the simulator's.
func openRecorded(protocol plugin.Protocol, recorded plugin.Values, origin string) (paytype.Provider, error) {
	sim := protocol.Simulator
	if len(recorded) == 0 { // a rehearsal
		return sim.NewProvider(origin, sim.Credentials)
	}
	settings := maps.Clone(recorded)
	for _, s := range protocol.Settings {
		if s.FreeText && strings.HasSuffix("_"+s.Key, "_url") || slices.Contains(recorded[s.Key], recording.MaskedURL) {
			settings[s.Key] = []string{origin}
		}
	}
	if provider, err := protocol.Open(settings); err == nil {
		return provider, nil
	}
	if sim.Env != nil {
		for _, pair := range sim.Env(origin, sim.Credentials) {
			name, value, _ := strings.Cut(pair, "=")
			for _, s := range protocol.Settings {
				if s.Secret && len(settings[s.Key]) > 0 && strings.HasSuffix(name, "_"+strings.ToUpper(s.Key)) {
					settings[s.Key] = []string{value}
				}
			}
		}
		if provider, err := protocol.Open(settings); err == nil {
			return provider, nil
		}
	}
	return sim.NewProvider(origin, sim.Credentials)
}

// recordedAPI answers with one step's calls, each once.
type recordedAPI struct {
	mu      sync.Mutex
	calls   []wiretap.Call
	unknown string
}

func (a *recordedAPI) begin(calls []wiretap.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls, a.unknown = slices.Clone(calls), ""
}

func (a *recordedAPI) unknownCall() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.unknown
}

// isPath lets a masked segment stand for any of its shape.
func isPath(recorded, called string) bool {
	return slices.EqualFunc(strings.Split(recorded, "/"), strings.Split(called, "/"), func(recorded, called string) bool {
		return recorded == called || recorded == recording.Blank(called)
	})
}

func (a *recordedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.calls, func(c wiretap.Call) bool { return c.Method == r.Method && isPath(c.Path, r.URL.Path) })
	if i < 0 {
		a.unknown = r.Method + " " + r.URL.Path
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	call := a.calls[i]
	a.calls = slices.Delete(a.calls, i, i+1)
	if call.StatusCode == 0 {
		call.StatusCode = http.StatusGatewayTimeout // an adapter reads it like no answer
	}
	w.Header().Set("Content-Type", call.ContentType)
	w.WriteHeader(call.StatusCode)
	_, _ = io.WriteString(w, call.Answer) // a caller that left needs no answer
}
