// Package valid checks configs and arguments against their struct tags.
package valid

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"

	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

type patternRule struct {
	pattern *regexp.Regexp
	wants   string
}

var patternRules = map[string]patternRule{
	"route":    {regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`), "must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit"},
	"schema":   {regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`), "must be 1 to 63 lower-case letters, digits or underscores, and not start with a digit"},
	"tasktype": {regexp.MustCompile(`^[A-Za-z0-9:._/-]{1,100}$`), "must be 1 to 100 letters, digits or :._/-"},
}

var validators = sync.OnceValue(func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	// Registering fails only for an empty tag or a nil function.
	_ = v.RegisterValidation("key", func(f validator.FieldLevel) bool { return text.CheckKey(f.Field().String()) == nil })
	_ = v.RegisterValidation("notblank", func(f validator.FieldLevel) bool { return strings.TrimSpace(f.Field().String()) != "" })
	_ = v.RegisterValidation("currency", func(f validator.FieldLevel) bool { return paytype.IsCurrency(f.Field().String()) })
	for tag, rule := range patternRules {
		_ = v.RegisterValidation(tag, func(f validator.FieldLevel) bool { return rule.pattern.MatchString(f.Field().String()) })
	}
	return v
})

// Struct checks a struct's tags. Its error names the field but never quotes
// the value, which may be a secret.
func Struct[T any](value T) error {
	err := validators().Struct(value)
	if fields, ok := errors.AsType[validator.ValidationErrors](err); ok {
		return Error(fields[0].Namespace(), complaint(fields[0]))
	}
	return err
}

// IsNil stands in for the tag "required" on the app's own objects. The validator
// would copy what they point to, which races with their use.
func IsNil[T any](object T) bool {
	value := reflect.ValueOf(object)
	return !value.IsValid() || ((value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil())
}

// Matches checks a value against the pattern of a tag, such as "route".
func Matches(tag, field, value string) error {
	if rule := patternRules[tag]; !rule.pattern.MatchString(value) {
		return Error(field, rule.wants)
	}
	return nil
}

// Error returns the [paytype.ErrInvalid] about a field.
func Error(field, complaint string) error {
	return &paytype.FieldError{Field: field, Limit: complaint}
}

func complaint(field validator.FieldError) string {
	if rule, ok := patternRules[field.Tag()]; ok {
		return rule.wants
	}
	switch field.Tag() {
	case "currency":
		return "must be an upper-case ISO 4217 code, such as XOF"
	case "key":
		return text.CheckKey(fmt.Sprint(field.Value())).Error()
	case "required", "notblank":
		return "is required"
	case "required_without":
		return "is required when " + field.Param() + " is empty"
	case "http_url":
		return "must be a whole http or https URL"
	case "excludesall":
		return "must have none of " + field.Param()
	case "oneof":
		return "must be one of " + field.Param()
	case "unique":
		return "repeats a " + field.Param()
	case "gt":
		return "must be above " + field.Param()
	case "gte":
		return "must be at least " + field.Param()
	case "lte", "max":
		return "must be at most " + field.Param()
	default:
		return "fails the rule " + field.Tag()
	}
}
