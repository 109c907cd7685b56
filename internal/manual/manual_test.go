// Package manual_test holds the README and the pages under docs together.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	repository = os.DirFS("../..")

	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // without a scheme
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func pages(t *testing.T, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		names = append(names, found...)
	}
	return names
}

// matches returns the pattern's first group wherever it is in a page's prose.
func matches(t *testing.T, page string, pattern *regexp.Regexp) (groups []string) {
	text, err := fs.ReadFile(repository, page)
	require.NoError(t, err)
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(text), ""), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) []string {
	names := matches(t, page, heading)
	for i, title := range names {
		names[i] = strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t, "*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md") {
		for _, target := range matches(t, page, link) {
			file, anchor, _ := strings.Cut(target, "#")
			destination := page
			if file != "" {
				destination = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(repository, destination); assert.NoError(t, err, page) && anchor != "" {
				assert.Contains(t, anchors(t, destination), anchor, "%s links to %s", page, target)
			}
		}
	}
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	assert.Subset(t, matches(t, "README.md", link), pages(t, "docs/*.md", "docs/*/*.md"))
}
