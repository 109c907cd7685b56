package sdk

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"

	"github.com/payonce/payonce/sdk/internal/text"
)

type patternRule struct {
	pattern *regexp.Regexp
	wants   string
}

var patternRules = map[string]patternRule{
	"currency": {regexp.MustCompile(`^[A-Z]{3}$`), "must be an upper-case ISO 4217 code, such as XOF"},
	"route":    {regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`), "must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit"},
	"schema":   {regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`), "must be 1 to 63 lower-case letters, digits or underscores, and not start with a digit"},
	"tasktype": {regexp.MustCompile(`^[A-Za-z0-9:._/-]{1,100}$`), "must be 1 to 100 letters, digits or :._/-"},
}

var rules = sync.OnceValue(func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	// Registering fails only for an empty tag or a nil function.
	_ = v.RegisterValidation("key", func(f validator.FieldLevel) bool { return text.CheckKey(f.Field().String()) == nil })
	_ = v.RegisterValidation("notblank", func(f validator.FieldLevel) bool { return strings.TrimSpace(f.Field().String()) != "" })
	for tag, rule := range patternRules {
		_ = v.RegisterValidation(tag, func(f validator.FieldLevel) bool { return rule.pattern.MatchString(f.Field().String()) })
	}
	return v
})

// validate checks a struct's tags. Its error names the field but never quotes
// the value, which may be a secret.
func validate[T any](value T) error {
	err := rules().Struct(value)
	if fields, ok := errors.AsType[validator.ValidationErrors](err); ok {
		return invalid(fields[0].Namespace(), complaint(fields[0]))
	}
	return err
}

// isNil stands in for the tag "required" on the app's own objects. The validator
// would copy what they point to, which races with their use.
func isNil[T any](object T) bool {
	value := reflect.ValueOf(object)
	return !value.IsValid() || ((value.Kind() == reflect.Pointer || value.Kind() == reflect.Func) && value.IsNil())
}

func invalid(field, complaint string) error {
	return fmt.Errorf("%w: %s %s", ErrInvalid, field, complaint)
}

func complaint(field validator.FieldError) string {
	if rule, ok := patternRules[field.Tag()]; ok {
		return rule.wants
	}
	switch field.Tag() {
	case "key":
		return text.CheckKey(fmt.Sprint(field.Value())).Error()
	case "required", "notblank":
		return "is required"
	case "required_without":
		return "is required when " + field.Param() + " is empty"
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

// check returns why a Ref cannot name a payment.
func checkRef(r Ref) error {
	if err := text.CheckKey(r.TransactionID); err != nil {
		return fmt.Errorf("the transaction id %w", err)
	}
	if err := text.CheckKey(r.Reference); err != nil {
		return fmt.Errorf("the reference %w", err)
	}
	if r == (Ref{}) {
		return errors.New("there is neither a transaction id nor a reference")
	}
	return nil
}
