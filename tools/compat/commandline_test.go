//go:build compat

package compat_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func testCommandLine(t *testing.T, released, today version) {
	shown := shownWords(t, released, commandWord)
	before, after := grammar(t, released.cli, shown), grammar(t, today.cli, shown)
	require.Subset(t, before, []string{
		"payonce list cases", "payonce simulate wave", "payonce release --why takes string", "payonce show --json is a switch",
		"payonce list --limit defaults to 50", "payonce list --state held",
	}, "the docs, the help and the completions were not understood")
	for _, line := range before {
		if !slices.Contains(after, line) && !announced.MatchString(line) {
			t.Errorf("no longer true: %s", line)
		}
	}
}

var (
	flagHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  +(.*)$`)
	flagDefault = regexp.MustCompile(`\(default ("[^"]*"|\S+)\)$`)
)

// grammar lists what a command accepts, as its help and its completions tell:
// subcommands, fixed arguments, and flags with their types, defaults and choices.
// It leaves out the words that are not shown.
func grammar(t *testing.T, cli string, shown map[string]bool, words ...string) (lines []string) {
	t.Helper()
	ask := func(args ...[]string) string {
		command := exec.CommandContext(t.Context(), cli, slices.Concat(args...)...)
		command.Env = []string{} // completions must not come from a database
		return output(t, command, 0)
	}
	complete := func(flag ...string) (choices []string) {
		for line := range strings.Lines(ask([]string{"__complete"}, words, flag, []string{""})) {
			if choice, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); shown[choice] && !strings.HasPrefix(choice, "-") {
				choices = append(choices, choice)
			}
		}
		return choices
	}

	name := strings.Join(append([]string{"payonce"}, words...), " ")
	lines = []string{name}
	help := ask(words, []string{"--help"})
	if !strings.Contains(help, "Usage:\n  "+name) {
		return lines // the last word is an argument
	}
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	ownFlags, _, _ := strings.Cut(flags, "\nGlobal Flags:\n")
	for _, match := range flagHelp.FindAllStringSubmatch(flags, -1) {
		short, long, valueType, usage := match[1], match[2], match[3], match[4]
		if !shown[long] {
			continue
		}
		flag := name + " " + long
		if shown[short] {
			lines = append(lines, flag+" is also "+short)
		}
		if value := flagDefault.FindStringSubmatch(usage); value != nil {
			lines = append(lines, flag+" defaults to "+value[1])
		}
		if valueType == "" {
			lines = append(lines, flag+" is a switch")
			continue
		}
		lines = append(lines, flag+" takes "+valueType)
		// Each question starts a process, and only a command's own flags have choices.
		if !strings.Contains(ownFlags, match[0]) || valueType == "int" || valueType == "duration" {
			continue
		}
		for _, choice := range complete(long) {
			lines = append(lines, flag+" "+choice)
		}
	}
	for _, word := range complete() {
		lines = append(lines, grammar(t, cli, shown, append(slices.Clone(words), word)...)...)
	}
	return lines
}
