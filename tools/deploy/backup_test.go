//go:build long && linux

package deploy_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
)

func (s *site) backUp(dir string) *exec.Cmd {
	return s.as("payonce", "../../deploy/payonce-backup", dir)
}

func (s *site) restore(dump string) *exec.Cmd {
	cmd := s.as("postgres", "../../deploy/payonce-restore")
	cmd.Stdin = strings.NewReader(dump)
	return cmd
}

// contents returns a folder's files by name.
func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestOnlyABackupThatSucceedsRemovesTheOldest(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), t.TempDir()
	name := func(i int) string { return fmt.Sprintf("payonce-20200101T00%02d00Z.dump", i) }
	for i := range 48 {
		write(t, filepath.Join(dir, name(i)), "a good dump")
	}
	write(t, filepath.Join(dir, "before-upgrade.dump"), "the operator's own")
	before := contents(t, dir)

	require.NoError(t, s.postgres.Stop(scratch.Fast))
	require.Error(t, s.backUp(dir).Run())
	assert.Equal(t, before, contents(t, dir))

	require.NoError(t, s.postgres.Start(t.Context()))
	run(t, s.backUp(dir))
	after := contents(t, dir)
	assert.Len(t, after, len(before))
	delete(before, name(0))
	assert.Subset(t, after, before)
}

func TestARestoreBringsBackTheDumpOrChangesNothing(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), t.TempDir()
	startService := s.service(listen(t))
	stop := startService()
	s.awaitHealth()
	require.NoError(t, s.sell("BEFORE"))
	s.awaitSold("BEFORE")
	saved, err := os.ReadFile(strings.TrimPrefix(strings.TrimSpace(run(t, s.backUp(dir))), "Saved "))
	require.NoError(t, err)
	dump := string(saved)
	require.NoError(t, s.sell("AFTER"))

	for content, want := range map[string]string{dump: "is being accessed by other users", dump[:len(dump)-100]: "end of file", "": "too short"} {
		output, err := s.restore(content).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
		s.awaitSold("AFTER")
	}

	stop()
	run(t, s.restore(dump))
	startService()
	s.awaitHealth()
	s.awaitSold("BEFORE")
	_, err = s.call(http.MethodGet, "/v1/orders/AFTER", "")
	require.ErrorContains(t, err, "unknown_order")
	await(t, "the case", func() bool {
		cases, err := s.call(http.MethodGet, "/v1/cases", "")
		require.NoError(t, err)
		return strings.Contains(cases, `"restored"`)
	})
	require.NoError(t, s.sell("NEW"))
	s.awaitSold("NEW")
}
