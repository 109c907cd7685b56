package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/cli"
)

func TestSandboxSettingsNeedNoServer(t *testing.T) {
	t.Parallel()
	settings := environment{}.run(t, 0, "sandbox", "--settings", "--url", "http://127.0.0.1:3000/", "--port", "9000").stdout
	for _, line := range []string{"PUBLIC_URL=http://127.0.0.1:3000", "WAVE_BASE_URL=http://127.0.0.1:9000", "WEBPAY_MERCHANT_KEY=", "SONATEL_MERCHANT_CODE=", "CINETPAY_API_KEY=", "PAYDUNYA_MODE="} {
		require.Contains(t, "\n"+settings, "\n"+line)
	}
	require.NotRegexp(t, `[ "'$*?]`, settings, "a shell must be able to export them unquoted")

	environment{}.run(t, 2, "sandbox", "--settings", "--port", "0")
	environment{}.run(t, 2, "sandbox", "--settings", "--port", "70000")
	environment{}.run(t, 2, "sandbox", "--settings", "--url", "https://shop.invalid")
}

func TestSandboxServesWhatItPrintsUntilInterrupted(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	process := environment{}.process([]string{"sandbox", "--port", "0", "--json"})
	process.Stdout, process.Stderr = stdout, t.Output()
	exited := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exited <- cli.Run(ctx, process)
	}()

	var settings struct{ Env []string }
	require.NoError(t, json.NewDecoder(printed).Decode(&settings))
	go io.Copy(io.Discard, printed) //nolint:errcheck // only the rest of the line
	served := 0
	for _, pair := range settings.Env {
		if _, address, found := strings.Cut(pair, "_BASE_URL="); found {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/simulator/pay/none", nil)
			require.NoError(t, err)
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			page, err := io.ReadAll(response.Body)
			require.NoError(t, errors.Join(err, response.Body.Close()))
			require.Contains(t, string(page), "no such payment")
			served++
		}
	}
	require.Equal(t, 6, served)

	interrupt()
	require.Zero(t, <-exited)
}
