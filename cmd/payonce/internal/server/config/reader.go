package config

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/adapters/catalogue"
)

// reader gathers a file's problems, so that one run reports them all.
type reader struct {
	getenv    func(name string) string
	catalogue catalogue.Catalogue
	problems  []problem
}

type problem struct {
	line int
	text string
}

// value is a place in the file. One that was left out has no node, and the line
// of its parent.
type value struct {
	r    *reader
	node *yaml.Node
	path string
	line int
}

// fail keeps a value's first problem only: the others follow from it.
func (v value) fail(format string, args ...any) {
	prefix := cmp.Or(v.path, "the file") + " "
	if !slices.ContainsFunc(v.r.problems, func(p problem) bool { return strings.HasPrefix(p.text, prefix) }) {
		v.r.problems = append(v.r.problems, problem{v.line, prefix + fmt.Sprintf(format, args...)})
	}
}

func (v value) child(name string, line int, node *yaml.Node) value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	child := value{v.r, node, strings.TrimPrefix(v.path+name, "."), line}
	if node == nil {
		return child
	}
	// YAML takes the first word of such a value for a tag or an anchor, and drops it.
	if (node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")) || (node.Anchor != "" && node.Tag == "!!null") {
		child.fail("begins with ! or &; put quotes around it")
	}
	if node.Tag == "!!null" {
		child.node = nil
	}
	return child
}

// entry is a key of a mapping, and its value.
type entry struct {
	key string
	value
}

// namePattern is the SDK's rule for an account's name, held to every key.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

func (v value) entries() []entry {
	if v.node == nil {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.fail(`must hold "key: value" lines, with a space after each colon`)
		return nil
	}
	var entries []entry
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0]
		e := entry{key.Value, v.child("."+key.Value, key.Line, pair[1])}
		switch {
		case !namePattern.MatchString(key.Value):
			value{v.r, nil, v.path, key.Line}.fail("has a key that is not 1 to 64 letters, digits or ._@-")
		case slices.ContainsFunc(entries, func(earlier entry) bool { return earlier.key == e.key }):
			e.fail("is given twice")
		default:
			entries = append(entries, e)
		}
	}
	return entries
}

// section is a mapping with fixed keys. It learns them as they are read.
type section struct {
	value
	given []entry
	known []string
}

func (v value) section() *section { return &section{value: v, given: v.entries()} }

func (s *section) get(key string) value {
	if !slices.Contains(s.known, key) {
		s.known = append(s.known, key)
	}
	if i := slices.IndexFunc(s.given, func(e entry) bool { return e.key == key }); i >= 0 {
		return s.given[i].value
	}
	return s.child("."+key, s.line, nil)
}

func (s *section) has(key string) bool {
	return slices.ContainsFunc(s.given, func(e entry) bool { return e.key == key })
}

// wordPattern tells a mistyped key from a secret that slipped into a key's place.
var wordPattern = regexp.MustCompile(`^[A-Za-z_-]{1,24}$`)

// close refuses the keys that nothing has read.
func (s *section) close() {
	for _, e := range s.given {
		if slices.Contains(s.known, e.key) {
			continue
		}
		if !wordPattern.MatchString(e.key) {
			e.path = "a key of " + cmp.Or(s.path, "the file")
		}
		e.fail("is unknown; the keys here are: %s", strings.Join(s.known, ", "))
	}
}

var (
	placeholder = regexp.MustCompile(`\$\{[^}]*\}?`)
	variable    = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^}]*)?\}$`)
	secretFile  = regexp.MustCompile(`^\$\{file:([^}]+)\}$`)
)

// text fills in placeholders after parsing, so that no value can change the file's shape.
func (v value) text() string {
	if v.node == nil {
		return ""
	}
	if v.node.Kind != yaml.ScalarNode {
		v.fail("takes one value")
		return ""
	}
	return strings.TrimSpace(placeholder.ReplaceAllStringFunc(v.node.Value, v.expand))
}

func (v value) expand(placeholder string) string {
	if match := secretFile.FindStringSubmatch(placeholder); match != nil {
		content, err := os.ReadFile(match[1])
		if err != nil {
			v.fail("cannot be read: %v", err)
		}
		// In a list, an emptied file ends a rotation.
		if strings.TrimSpace(string(content)) == "" && !strings.HasSuffix(v.path, "]") {
			v.fail("needs the file %s, which is empty", match[1])
		}
		return string(content)
	}
	match := variable.FindStringSubmatch(placeholder)
	if match == nil {
		v.fail("has a ${ that is not ${NAME}, ${NAME:-default} or ${file:path}")
		return ""
	}
	name, set := match[1], v.r.getenv(match[1])
	fallback, optional := strings.CutPrefix(match[2], ":-")
	if set == "" && !optional {
		v.fail("needs the variable %s, which is unset or empty; set it, or write ${%s:-} if it is optional", name, name)
	}
	return cmp.Or(set, fallback)
}

func (v value) required() string {
	text := v.text()
	if text == "" {
		v.fail("is required")
	}
	return text
}

// items takes a lone value for a list of one, and drops empty ones, such as the
// old secret once a rotation is over.
func (v value) items() []value {
	items := []value{v}
	if v.node != nil && v.node.Kind == yaml.SequenceNode {
		items = nil
		for i, node := range v.node.Content {
			items = append(items, v.child(fmt.Sprintf("[%d]", i), node.Line, node))
		}
	}
	return slices.DeleteFunc(items, func(item value) bool { return item.text() == "" })
}

func (v value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// sound reports whether nothing at or under v has a problem.
func (v value) sound() bool {
	return !slices.ContainsFunc(v.r.problems, func(p problem) bool {
		rest, under := strings.CutPrefix(p.text, v.path)
		return under && strings.IndexAny(rest, " .[") == 0
	})
}

// parsed returns fallback for a value that was left out. It drops the parser's
// error, which would quote the value.
func parsed[T any](v value, fallback T, wants string, parse func(string) (T, error)) T {
	text := v.text()
	if text == "" {
		return fallback
	}
	result, err := parse(text)
	if err != nil {
		v.fail("must be %s", wants)
		return fallback
	}
	return result
}

func (v value) flag(fallback bool) bool {
	return parsed(v, fallback, "true or false", strconv.ParseBool)
}

// positive refuses 0, which the SDK would take for its default.
func positive[T int | float64 | time.Duration](v value, fallback T, wants string, parse func(string) (T, error)) T {
	result := parsed(v, fallback, wants, parse)
	if result == 0 && v.text() != "" {
		v.fail("must be above 0; leave it out for the default")
	}
	return result
}

func (v value) integer() int { return positive(v, 0, "a whole number", strconv.Atoi) }

func (v value) number() float64 {
	return positive(v, 0, "a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func (v value) duration(fallback time.Duration) time.Duration {
	return positive(v, fallback, "a duration in s, m or h, such as 30m or 2160h", time.ParseDuration)
}
