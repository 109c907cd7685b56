package cli_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/sdk/sdktest"
)

const serveFile = `database_url: ${DATABASE_URL}
redis_url: redis://127.0.0.1:1
merchants:
  shop:
    api_keys: [0123456789abcdef0123456789abcdef]
    accounts:
      wave: {protocol: wave, webhook_secrets: [a-secret]}
`

func writeConfig(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "payonce.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestServeChecksItsFileWithoutConnecting(t *testing.T) {
	t.Parallel()
	env := environment{"DATABASE_URL": "postgres://127.0.0.1:1/shop"}
	path := writeConfig(t, serveFile)
	assert.Contains(t, env.run(t, 0, "serve", "--check", "--config", path).stdout, "is valid: 1 merchant, 1 account, 0 console users.")

	path = writeConfig(t, serveFile+"colour: red\n")
	lines := strings.Split(environment{}.run(t, 2, "serve", "--config", path).stderr, "\n")
	assert.Contains(t, lines[0], path+":1: database_url needs the variable DATABASE_URL")
	assert.Contains(t, lines[1], path+":8: colour is unknown")

	path = writeConfig(t, "database_url: ${DATABASE_URL}\nconsole:\n  session_secret: "+strings.Repeat("s", 32)+
		"\n  users:\n    awa: {merchants: '*', password_hash: $2a$12$"+strings.Repeat("h", 53)+"}\n")
	assert.Contains(t, env.run(t, 2, "serve", "--config", path).stderr, "add --role web")
	env.run(t, 0, "serve", "--config", path, "--role", "web", "--check")

	for line, want := range map[string]string{
		"serve":                               "there is no payonce.yaml",
		"serve --role both":                   "--role must be one of: all, web, worker",
		"serve --log-format xml":              "--log-format must be one of: text, json",
		"serve --listen 8080":                 "--listen must be a host and a port",
		"serve --sandbox --listen 0.0.0.0:0":  "--listen must be on this machine",
		"serve --sandbox --config x":          "none of the others",
		"serve --events-url http://127.0.0.1": "needs --sandbox",
	} {
		assert.Contains(t, env.run(t, 2, strings.Fields(line)...).stderr, want)
	}
}

func TestServeReloadsOnHangUpAndStopsCleanly(t *testing.T) {
	t.Parallel()
	databaseURL, path := sdktest.NewServers(t).DatabaseURL, writeConfig(t, serveFile)
	log, stderr := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	code := make(chan int, 1)
	go func() {
		defer stderr.Close()
		code <- cli.Run(ctx, cli.Process{
			Args: []string{"serve", "--config", path, "--role", "web", "--listen", "127.0.0.1:0"}, Getenv: func(string) string { return databaseURL },
			Stdout: io.Discard, Stderr: stderr,
		})
	}()
	self, err := os.FindProcess(os.Getpid())
	require.NoError(t, err)
	var reloaded bool
	for lines := bufio.NewScanner(log); lines.Scan(); {
		switch line := lines.Text(); {
		case strings.HasSuffix(line, "accounts=1 reloaded=false"):
			require.NoError(t, os.WriteFile(path, []byte(serveFile+"      second: {protocol: wave, webhook_secrets: [another]}\n"), 0o600))
			require.NoError(t, self.Signal(syscall.SIGHUP))
		case strings.HasSuffix(line, "accounts=2 reloaded=true"):
			reloaded = true
			stop()
		}
	}
	assert.True(t, reloaded)
	assert.Zero(t, <-code)
}

func TestHashPasswordReadsOneLine(t *testing.T) {
	t.Parallel()
	hash := func(input string) (int, string) {
		var out strings.Builder
		code := cli.Run(t.Context(), cli.Process{Args: []string{"hash-password"}, Stdin: strings.NewReader(input), Stdout: &out, Stderr: &out})
		return code, strings.TrimSpace(out.String())
	}
	code, printed := hash("mot de passe été\r\n")
	require.Zero(t, code)
	assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(printed), []byte("mot de passe été")))
	for _, input := range []string{"", "short\n", strings.Repeat("é", 37)} {
		code, printed = hash(input)
		assert.Equal(t, 2, code)
		assert.Contains(t, printed, "at least 15 characters")
	}
}
