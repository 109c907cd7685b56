//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/buyer"
)

// TestMain lets the test binary stand in for the demo's.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_TICKETING") != "" {
		main()
		return
	}
	m.Run()
}

// demo is a run of the program, with its output piped.
type demo struct {
	t       *testing.T
	cmd     *exec.Cmd
	lines   *bufio.Scanner
	printed string
	tempDir string
}

func startDemo(t *testing.T, args ...string) *demo {
	// Unlike t.TempDir, this can be entered by the user that Postgres runs as.
	tempDir, err := os.MkdirTemp("", "demo")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(tempDir)) })
	require.NoError(t, os.Chmod(tempDir, 0o755))

	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "RUN_TICKETING=1", "TMPDIR="+tempDir, "PAYONCE_TEST_DATABASE_URL=", "PAYONCE_TEST_REDIS_URL=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // after a failure, it is killed with the test's context
	return &demo{t: t, cmd: cmd, lines: bufio.NewScanner(stdout), tempDir: tempDir}
}

// await reads up to the line that matches, and returns the pattern's last group.
func (d *demo) await(pattern string) string {
	d.t.Helper()
	for d.lines.Scan() {
		d.printed += d.lines.Text() + "\n"
		if match := regexp.MustCompile(pattern).FindStringSubmatch(d.lines.Text()); match != nil {
			return match[len(match)-1]
		}
	}
	require.Failf(d.t, "the demo ended early", "no line matches %q in:\n%s", pattern, d.printed)
	return ""
}

// pressCtrlC signals the process group as a terminal does, checks that nothing
// is left, and returns the exit code.
func (d *demo) pressCtrlC() int {
	d.t.Helper()
	pidFiles, err := filepath.Glob(filepath.Join(d.tempDir, "*", "*", "postmaster.pid"))
	require.NoError(d.t, err)
	require.Len(d.t, pidFiles, 1)
	pidFile, err := os.ReadFile(pidFiles[0])
	require.NoError(d.t, err)
	postgres, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	require.NoError(d.t, err)

	require.NoError(d.t, syscall.Kill(-d.cmd.Process.Pid, syscall.SIGINT))
	_ = d.cmd.Wait() // the exit code tells
	require.ErrorIs(d.t, syscall.Kill(postgres, 0), syscall.ESRCH, "Postgres is still running")
	left, err := os.ReadDir(d.tempDir)
	require.NoError(d.t, err)
	require.Empty(d.t, left)
	return d.cmd.ProcessState.ExitCode()
}

func TestNightEndsWithOneTicketPerFan(t *testing.T) {
	d := startDemo(t)
	require.Equal(t, "1,356", d.await(`Webhooks received +(.*)`))
	require.Equal(t, "156", d.await(`Duplicates ignored +(.*)`))
	require.Equal(t, "1,200", d.await(`Tickets issued +(.*)`))
	require.Equal(t, "1,200", d.await(`Tickets sent +(.*)`))
	require.Equal(t, "6,000,000 FCFA", d.await(`Takings +(.*)`))
	d.await(`Slowest answer +[1-9][\d,]* ms`)
	d.await(`exactly one ticket`)
	require.NoError(t, d.cmd.Wait())
	require.NotContains(t, d.printed, "\x1b", "piped output has terminal codes")
}

func TestCtrlCDuringTheRushLeavesNothing(t *testing.T) {
	d := startDemo(t)
	d.await(`webhooks, .* tickets issued`)
	require.Equal(t, 130, d.pressCtrlC())
}

func TestConsoleStaysOpenUntilCtrlC(t *testing.T) {
	d := startDemo(t, "-console")
	link := d.await(`last ticket at (\S+)`)
	url := d.await(`open at (http://127\.0\.0\.1:\S+)`)
	order := d.await(`Search for (\S+),`)

	response, err := http.Get(url + "search?q=" + order)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.Regexp(t, `5\p{Z}000\p{Z}FCFA`, string(page))
	require.Equal(t, "paid", buyer.Open(t, link).Choose(account).Pay("1").State())

	require.Equal(t, 0, d.pressCtrlC())
}

func TestAnyWrongFigureIsAnError(t *testing.T) {
	right := figures{Webhooks: 1356, Duplicates: 156, Issued: 1200, Orders: 1200, Sent: 1200, Takings: 6_000_000}
	require.NoError(t, right.check())
	for name, spoil := range map[string]func(*figures){
		"a ticket too many":         func(f *figures) { f.Issued++ },
		"one fan has two, one none": func(f *figures) { f.Orders-- },
		"a duplicate was missed":    func(f *figures) { f.Duplicates-- },
		"a ticket was not sent":     func(f *figures) { f.Sent-- },
	} {
		wrong := right
		spoil(&wrong)
		require.Error(t, wrong.check(), name)
	}
}

func TestTerminalProgressIsRedrawnInPlace(t *testing.T) {
	var out strings.Builder
	terminal := &screen{out: &out, terminal: true}
	terminal.progress(figures{})
	lines := strings.Count(out.String(), "\n")
	out.Reset()

	terminal.progress(figures{Webhooks: 1400, Issued: 600})
	require.True(t, strings.HasPrefix(out.String(), "\x1b["+strconv.Itoa(lines)+"A"))
	require.Contains(t, out.String(), strings.Repeat("█", 15)+strings.Repeat("░", 15)+"   600 / 1,200")
}
