//go:build compat

package compat_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/tools/compat/api"
)

// releases are the commits that users may be running, oldest first. Add each new release.
var releases = []struct {
	commit string
	schema int
}{
	{"21021fbc6af9d85b669d36228e5c711fc544040a", 1},
	{"7e32e2d002dc10377ef42d8ce523718208d7b761", 2},
}

// announced matches the breaks that CHANGELOG.md tells of, as the API and command-line checks word them.
var announced = regexp.MustCompile(strings.Join([]string{
	`^sdk\.Checkout: is no longer comparable`,
	`^sdk\.Inspection\.OpenAttempts:`,
	`^payonce bench --(all|serve|checkout|stored|memory|flood|copies|neighbours|long-transaction|totals|accounts|polling|reconcile)\b`,
	`^payonce bench --(abandoned|ledger|cart|replays|tenants|tick)\b`,
	`^payonce bench --(backlog|account-count|copy-count|declared|open-attempts|unknown-hints|hanging-tenants|tenant-count|window|transaction-age)\b`,
}, "|"))

// version is a source tree and the programs built from it.
type version struct {
	dir, cli, app string

	// schema is zero for today's code.
	schema int
}

func TestReleases(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	today := build(t, root, root, 0)

	for _, release := range releases {
		t.Run(release.commit[:7], func(t *testing.T) {
			t.Parallel()
			released := build(t, root, extract(t, root, release.commit), release.schema)
			for _, check := range []struct {
				name      string
				minSchema int
				test      func(t *testing.T, released, today version)
			}{
				{"OpenWork", 1, testOpenWork},
				{"OrdersAndBooks", 2, testOrdersAndBooks},
				{"Statements", 2, testStatements},
				{"ServerEvents", 2, testServerEvents},
				{"Decisions", 1, testDecisions},
				{"OldProcesses", 1, testOldProcesses},
				{"Migrations", 1, testMigrations},
				{"API", 1, testAPI},
				{"CommandLine", 1, testCommandLine},
				{"Examples", 1, testExamples},
			} {
				if release.schema >= check.minSchema {
					t.Run(check.name, func(t *testing.T) {
						t.Parallel()
						check.test(t, released, today)
					})
				}
			}
		})
	}
}

func testAPI(t *testing.T, released, today version) {
	before, err := api.Load(t.Context(), released.dir)
	require.NoError(t, err)
	after, err := api.Load(t.Context(), today.dir)
	require.NoError(t, err)
	shown := shownWords(t, released, identifier)
	require.True(t, shown["OnSuccess"] && shown["NewWorker"], "the docs were not understood")
	for _, change := range api.Breaks(before, after, func(name string) bool { return shown[name] }) {
		if !announced.MatchString(change) {
			t.Error(change)
		}
	}
}

func testMigrations(t *testing.T, released, today version) {
	script := func(v version) string { return run(t, v.dir, v.cli, "migrate", "--sql", "--schema", "payonce") }
	before := script(released)
	require.Contains(t, before, fmt.Sprint("version ", released.schema))
	assert.True(t, strings.HasPrefix(script(today), before), "a released migration must not change")
}

// extract returns a commit's files. They are kept between runs, because Go's
// build cache knows a package by its directory.
func extract(t *testing.T, root, commit string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "git", "-C", root, "cat-file", "-e", commit+"^{commit}").CombinedOutput()
	if err != nil {
		t.Fatalf("The released commit %s is not in this checkout's history. In a shallow clone, run: git fetch --unshallow\n%v: %s", commit, err, output)
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "payonce", "releases", commit)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}

	require.NoError(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial")
	require.NoError(t, err)
	defer os.RemoveAll(partial)
	archive := filepath.Join(t.TempDir(), "release.tar")
	run(t, root, "git", "archive", "--output", archive, commit)
	run(t, partial, "tar", "-xf", archive)
	if err := os.Rename(partial, dir); err != nil {
		require.DirExists(t, dir, "only another run that got there first excuses: %v", err)
	}
	return dir
}

// build compiles a tree's command, and today's test app against that tree.
func build(t *testing.T, root, dir string, schema int) version {
	t.Helper()
	const app = "tools/compat/app"
	bin := t.TempDir()
	run(t, dir, "go", "build", "-buildvcs=false", "-ldflags=-s -w", fmt.Sprint("-tags=schema", schema),
		"-overlay", overlay(t, graft(t, root, dir, app)), "-o", bin, "./cmd/payonce", "./"+app)
	return version{dir: dir, cli: filepath.Join(bin, "payonce"), app: filepath.Join(bin, "app"), schema: schema}
}

// graft returns the replacements that show the go command one tree's folder in
// place of another's.
func graft(t *testing.T, from, to, folder string) map[string]string {
	t.Helper()
	replace := map[string]string{}
	for _, file := range filesUnder(t, to, folder) {
		replace[filepath.Join(to, file)] = ""
	}
	for _, file := range filesUnder(t, from, folder) {
		replace[filepath.Join(to, file)] = filepath.Join(from, file)
	}
	return replace
}

// filesUnder returns paths relative to tree, and none if the folder is missing.
func filesUnder(t *testing.T, tree, folder string) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(tree), folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	return files
}

func overlay(t *testing.T, replace map[string]string) (file string) {
	t.Helper()
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, err)
	file = filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(file, encoded, 0o600))
	return file
}

// run returns the standard output of a program, which must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	return output(t, command, 0)
}

func output(t *testing.T, command *exec.Cmd, exitCode int) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	require.Equal(t, exitCode, command.ProcessState.ExitCode(), "%s: %v\n%s%s", command, err, &stdout, &stderr)
	return stdout.String()
}
