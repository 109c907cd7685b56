package paypage

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryMessageIsInBothLanguages(t *testing.T) {
	values := regexp.MustCompile(`\{\d\}`)
	for key, message := range messages {
		assert.NotEmpty(t, message.en, key)
		assert.NotEmpty(t, message.fr, key)
		assert.ElementsMatch(t, values.FindAllString(message.en, -1), values.FindAllString(message.fr, -1), key)
	}
}

func TestEveryKeyInUseHasAMessage(t *testing.T) {
	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	keys := []string{"limit.least", "limit.most", "limit.leave"}
	for _, input := range payerInputs {
		keys = append(keys, input.Name, "problem."+input.Name)
	}
	said, states := regexp.MustCompile(`\.Say[ (]"([a-z_.]+[a-z])"`), regexp.MustCompile(`state\w+ +state = "(\w+)"`)
	for _, name := range append(sources, "page.html") {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		for _, match := range said.FindAllStringSubmatch(string(source), -1) {
			keys = append(keys, match[1])
		}
		for _, match := range states.FindAllStringSubmatch(string(source), -1) {
			if s := state(match[1]); s != stateChoose && s != statePayer {
				keys = append(keys, match[1]+".title", match[1]+".text")
			}
		}
	}
	for key := range messages {
		assert.Contains(t, keys, key, "it is never said")
	}
	for _, key := range keys {
		assert.Contains(t, messages, key)
	}
}

func TestButtonsAreReadableOnAnyColour(t *testing.T) {
	for color, ink := range map[string]string{defaultColor: "#fff", "#000000": "#fff", "#ff7900": "#000", "#FFFFFF": "#000"} {
		assert.Equal(t, ink, Shop{Color: color}.ink(), color)
	}
}
