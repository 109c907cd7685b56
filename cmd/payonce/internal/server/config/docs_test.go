package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
)

func page(t *testing.T, name string) string {
	content, err := os.ReadFile("../../../../../docs/" + name)
	require.NoError(t, err)
	return string(content)
}

func TestTheDocsFilesAreValid(t *testing.T) {
	t.Parallel()
	standIn := func(placeholder string) string {
		for word, value := range map[string]string{
			"database": "postgres://localhost/shop", "redis": "redis://localhost", "event": environment["EVENT_SECRET"], "hash": "$2a$12$" + strings.Repeat("h", 53),
		} {
			if strings.Contains(strings.ToLower(placeholder), word) {
				return value
			}
		}
		return strings.Repeat("k", 32)
	}
	var content string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page(t, "server.md"), -1) {
		content += regexp.MustCompile(`\$\{.*?\}`).ReplaceAllStringFunc(block[1], standIn)
	}
	c, err := config.Parse("server.md", []byte(content), nil, catalogue.Catalogue{})
	require.NoError(t, err)
	assert.Len(t, c.Console.Users, 1)
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	t.Parallel()
	reference := page(t, "server.md")
	for _, protocol := range catalogue.Names() {
		_, err := parse("x: 1\nmerchants: {m: {x: 1, accounts: {a: {x: 1, protocol: " + protocol + "}}}}")
		lists := regexp.MustCompile(`the keys here are: (.*)`).FindAllStringSubmatch(err.Error(), -1)
		require.Len(t, lists, 3)
		for _, list := range lists {
			for key := range strings.SplitSeq(protocol+", "+list[1], ", ") {
				assert.True(t, strings.Contains(reference, "`"+key+"`"), "docs/server.md lacks %s", key)
			}
		}
	}
}
