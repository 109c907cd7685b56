package plugin

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Setting is a field of an adapter's config that can be written as text. Fields
// such as an HTTP client cannot, and keep their defaults.
type Setting struct {
	// Key is the field's name in snake case, such as "api_key".
	Key string

	// List means that it takes several values, as during a secret's rotation.
	List bool

	// Secret means that its value must not be shown. A field says so with the
	// "secret" rule in its validate tag.
	Secret bool

	// FreeText means that it is no switch, number or duration, and no choice: a field
	// of a named string type, or with the "oneof" rule.
	FreeText bool

	field string
	parse parser
}

// Values holds the text of each setting, by key. Only a list has more than one
// value. A switch is "true" or "false", and a duration is written as "90s" or "5m".
type Values map[string][]string

// Open returns an adapter with these settings. It refuses a key that the protocol
// does not have. Its errors name the keys at fault, and never quote a value.
func (p Protocol) Open(values Values) (paytype.Provider, error) {
	all := Values{}
	maps.Copy(all, values)
	var problems []error
	for key, value := range p.Fixed {
		if given, set := values[key]; set && !slices.Equal(given, []string{value}) {
			problems = append(problems, fmt.Errorf("%s is set by the protocol %s: leave it out, or use %s", key, p.Name, p.ModeOf))
		}
		all[key] = []string{value}
	}
	config := reflect.New(p.config).Elem()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		problems = append(problems, p.set(config, key, all[key]))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	provider, err := p.construct(config)
	if err != nil {
		return nil, errors.New(p.withKeys(err.Error()))
	}
	if refusesSandbox(values) && modeOf(provider) == paytype.ModeTest {
		return nil, errors.New("sandbox is false, but the key is a test key, whose money is not real: use the live key or, to test, set sandbox to true")
	}
	return provider, nil
}

// refusesSandbox tells "false" from no value, which a config's bool cannot.
func refusesSandbox(values Values) bool {
	return slices.ContainsFunc(values["sandbox"], func(text string) bool {
		on, err := strconv.ParseBool(text)
		return err == nil && !on
	})
}

func modeOf(provider paytype.Provider) paytype.Mode {
	if describer, ok := provider.(paytype.Describer); ok {
		return describer.Describe().Mode
	}
	return ""
}

func (p Protocol) set(config reflect.Value, key string, texts []string) error {
	var keys []string
	for _, s := range p.Settings {
		if s.Key == key {
			return s.set(config.FieldByName(s.field), texts)
		}
		keys = append(keys, s.Key)
	}
	return fmt.Errorf("%.40q is not a setting of %s, which has: %s", key, p.Name, strings.Join(keys, ", "))
}

func (s Setting) set(field reflect.Value, texts []string) error {
	if !s.List && len(texts) != 1 {
		return fmt.Errorf("%s takes one value", s.Key)
	}
	if s.List {
		field.Set(reflect.MakeSlice(field.Type(), len(texts), len(texts)))
	}
	for i, text := range texts {
		into := field
		if s.List {
			into = field.Index(i)
		}
		// The parser's own error would quote the text.
		if s.parse.read(into, text) != nil {
			return fmt.Errorf("%s must be %s", s.Key, s.parse.wants)
		}
	}
	return nil
}

var goName = regexp.MustCompile(`\b(?:\w+\.)*([A-Z]\w*)`)

// withKeys turns the field names in a constructor's message into keys.
func (p Protocol) withKeys(message string) string {
	return goName.ReplaceAllStringFunc(message, func(name string) string {
		field := name[strings.LastIndex(name, ".")+1:]
		if i := slices.IndexFunc(p.Settings, func(s Setting) bool { return s.field == field }); i >= 0 {
			return p.Settings[i].Key
		}
		return name
	})
}

func settingsOf(config reflect.Type) []Setting {
	var settings []Setting
	for _, field := range reflect.VisibleFields(config) {
		value, list := field.Type, field.Type.Kind() == reflect.Slice
		if list {
			value = value.Elem()
		}
		if parse, ok := parserFor(value); ok && field.IsExported() {
			secret := slices.Contains(strings.Split(field.Tag.Get("validate"), ","), "secret")
			free := value == reflect.TypeFor[string]() && !strings.Contains(field.Tag.Get("validate"), "oneof=")
			settings = append(settings, Setting{Key: snakeCase(field.Name), List: list, Secret: secret, FreeText: free || secret && value.Kind() == reflect.String, field: field.Name, parse: parse})
		}
	}
	return settings
}

var wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

type parser struct {
	wants string
	read  func(into reflect.Value, text string) error
}

func parserFor(t reflect.Type) (parser, bool) {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return parsing("a duration with its unit, such as 90s or 5m", time.ParseDuration), true
	case t.Kind() == reflect.String:
		return parsing("text", func(text string) (string, error) { return text, nil }), true
	case t.Kind() == reflect.Bool:
		return parsing("true or false", strconv.ParseBool), true
	case t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return parsing("a whole number", strconv.Atoi), true
	default:
		return parser{}, false
	}
}

func parsing[T any](wants string, parse func(string) (T, error)) parser {
	return parser{wants, func(into reflect.Value, text string) error {
		value, err := parse(text)
		into.Set(reflect.ValueOf(value).Convert(into.Type()))
		return err
	}}
}
