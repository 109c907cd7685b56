//go:build compat

package compat_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
)

// testExamples builds the release's examples, those in its Go documentation
// included, against today's code. Its adapter must pass today's conformance suite,
// and its shop the replay test.
func testExamples(t *testing.T, released, today version) {
	replace := graft(t, released.dir, today.dir, "examples")
	for _, file := range filesUnder(t, released.dir, ".") {
		if filepath.Base(file) == "example_test.go" {
			replace[filepath.Join(today.dir, "examples/godoc", filepath.Dir(file), "example.go")] = filepath.Join(released.dir, file)
		}
	}
	flags, bin := "-overlay="+overlay(t, replace), t.TempDir()
	run(t, today.dir, "go", "build", flags, "./examples/...")
	run(t, today.dir, "go", "test", flags, "-vet=off", "./examples/custom-adapter")
	run(t, today.dir, "go", "build", flags, "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "./examples/shop/server", "./examples/shop/worker")

	s := newSite(t)
	shop, api := freeAddress(t), freeAddress(t)
	s.env = append(s.env, "LISTEN_ADDR="+shop)
	s.env = append(s.env, strings.Fields(s.payonce(released, "simulate", "wave", "--settings", "--api", api))...)
	s.launch(exec.CommandContext(t.Context(), filepath.Join(bin, "server")))
	s.launch(exec.CommandContext(t.Context(), filepath.Join(bin, "worker")))
	awaitHealthy(t, shop)
	s.payonce(today, "simulate", "wave", "--api", api, "--reference", "ORD-1", "--url", "http://"+shop+"/webhooks/wave", "--declare", "http://"+shop+"/orders")
	s.awaitRows(`SELECT reference FROM shop_credits`, "ORD-1")
}

func awaitHealthy(t *testing.T, address string) {
	t.Helper()
	await(t, func(c *assert.CollectT) {
		response, err := http.Get("http://" + address + "/healthz")
		require.NoError(c, err)
		defer response.Body.Close()
		require.Equal(c, http.StatusOK, response.StatusCode)
	})
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := scratch.FreeAddress()
	require.NoError(t, err)
	return address
}
