package e2e_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/payonce/payonce"

	clientGenerator = "github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0"
	clientRuntime   = "github.com/oapi-codegen/runtime@v1.10.1"
)

func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	// These tests may need cgo for -race, but what they build does not.
	cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env), t.Output()
	output, err := cmd.Output()
	require.NoError(t, err, "%s %s: %s", program, args, output)
	return strings.TrimSpace(string(output))
}

func buildPayonce(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "payonce")
	runIn(t, "../..", nil, "go", "build", "-o", program, "./cmd/payonce")
	return program
}

// installPayonce commits the working tree to a repository that stands in for the public one.
func installPayonce(t *testing.T) string {
	repository, bin := t.TempDir(), t.TempDir()
	runIn(t, repository, nil, "git", "init", "--quiet", "--bare")
	tree := []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=."}
	runIn(t, "../..", tree, "git", "add", "--all")
	runIn(t, "../..", tree, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "test")
	runIn(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + filepath.Dir(module), "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/payonce@"+runIn(t, repository, nil, "git", "rev-parse", "HEAD"))
	return filepath.Join(bin, "payonce")
}

// startSandbox returns a function that reads on to the line with a prefix.
func startSandbox(t *testing.T, program string) (lineWith func(prefix string) string) {
	cmd := exec.Command(program, "serve", "--sandbox", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop := func() { _ = cmd.Process.Signal(os.Interrupt) }
	watchdog := time.AfterFunc(5*time.Minute, stop)
	t.Cleanup(func() {
		watchdog.Stop()
		stop()
		assert.NoError(t, cmd.Wait())
	})
	lines := bufio.NewScanner(output)
	return func(prefix string) string {
		for lines.Scan() {
			if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, prefix) {
				return line
			}
		}
		require.FailNow(t, "the sandbox never printed "+prefix)
		return ""
	}
}

func TestTheSandboxTakesAPaymentOutsideTheCheckout(t *testing.T) {
	for name, obtain := range map[string]func(*testing.T) string{"built": buildPayonce, "installed": installPayonce} {
		t.Run(name, func(t *testing.T) {
			lineWith := startSandbox(t, obtain(t))
			var link struct{ URL string }
			require.NoError(t, json.Unmarshal([]byte(runIn(t, "", nil, "sh", "-c", lineWith("curl ")+" --silent")), &link))
			page, err := http.PostForm(link.URL, url.Values{"action": {"pay"}, "webhooks": {"5"}})
			require.NoError(t, err)
			require.NoError(t, page.Body.Close())
			assert.Equal(t, "/console/sign-in", page.Request.URL.Path)
			assert.Regexp(t, `"type":"payment.succeeded".*"reference":"ORD-1"`, lineWith("event "))
		})
	}
}

func TestAGeneratedClientCompletesAPurchase(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/generated")))
	env := strings.Fields(startSandbox(t, buildPayonce(t))("export PAYONCE_URL="))[1:]
	runIn(t, dir, nil, "go", "mod", "init", "generated")
	runIn(t, dir, nil, "go", "get", clientRuntime)
	runIn(t, dir, env, "sh", "-c", `curl --silent --fail --output openapi.json "$PAYONCE_URL/openapi.json"`)
	runIn(t, dir, nil, "go", "run", clientGenerator, "-package", "main", "-generate", "types,client", "-o", "client.go", "openapi.json")
	assert.Equal(t, "paid 7500 already_paid", runIn(t, dir, env, "go", "run", "-mod=mod", "."))
}
