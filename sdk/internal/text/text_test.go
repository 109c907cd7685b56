package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeyIsStoredExactlyOrRefused(t *testing.T) {
	require.NoError(t, CheckKey(strings.Repeat("é", 255)))
	for key, cause := range map[string]string{
		strings.Repeat("a", 256): "is longer than 255 characters",
		"CMD-\xe9":               "is not valid UTF-8",
		"a\x00":                  "contains a NUL byte",
	} {
		require.EqualError(t, CheckKey(key), cause)
	}
}

func TestCleanTextCanBeStored(t *testing.T) {
	for _, c := range []struct{ name, in, want string }{
		{"text that fits", "abcd", "abcd"},
		{"long text", "abcde", "abcd…"},
		{"a cut inside a character", "abcé", "abc\uFFFD…"},
		{"NUL and Latin-1", "\x00a\xe9", "\uFFFDa\uFFFD"},
	} {
		require.Equal(t, c.want, Clean(c.in, 4), c.name)
	}
}
