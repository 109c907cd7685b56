//go:build compat

package compat_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	identifier  = regexp.MustCompile(`\w+`)
	commandWord = regexp.MustCompile(`[\w-]+`)

	markdownCode = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	godocCode    = regexp.MustCompile(`(?m)^\s*//\t.*$`)
)

// shownWords returns the words in the code that a release shows its users: in the README,
// the docs, the examples and the package docs' examples. A word counts wherever it
// stands, so a common one, such as Name, is held in every type.
func shownWords(t *testing.T, released version, word *regexp.Regexp) map[string]bool {
	t.Helper()
	shown := map[string]bool{}
	for _, file := range filesUnder(t, released.dir, ".") {
		if strings.Contains("/"+file, "/internal/") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(released.dir, file))
		require.NoError(t, err)
		var code []string
		switch {
		case path.Ext(file) == ".md":
			code = markdownCode.FindAllString(string(text), -1)
		case path.Ext(file) != ".go":
		case strings.HasPrefix(file, "examples/"), path.Base(file) == "example_test.go":
			code = []string{string(text)}
		case !strings.HasSuffix(file, "_test.go"):
			code = godocCode.FindAllString(string(text), -1)
		}
		for _, name := range word.FindAllString(strings.Join(code, "\n"), -1) {
			shown[name] = true
		}
	}
	return shown
}
