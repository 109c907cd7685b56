package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheReadmeShowsThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)

	_, program, _ := strings.Cut(string(source), "\n")
	require.Contains(t, string(readme), "```go\n"+program+"```")
}

func TestAnAppCompilesNoServerCLIConsoleOrMetricsBackend(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)

	require.Contains(t, string(packages), "payonce/wave\n")
	require.NotRegexp(t, `embedded-postgres|miniredis|cobra|payonce/sdk/console|payonce/internal/(scratch|fault)|simulator|otel/sdk|prometheus`, string(packages))
}
