package adapters

import (
	"errors"
	"net/url"
	"strings"
	"sync"
	"unicode"

	"github.com/go-playground/validator/v10"

	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

var configValidator = sync.OnceValue(func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	for tag, valid := range map[string]func(string) bool{"secret": isSecret, "origin": isOrigin, "currency": paytype.IsCurrency} {
		if err := v.RegisterValidation(tag, func(f validator.FieldLevel) bool { return valid(f.Field().String()) }); err != nil {
			panic(err)
		}
	}
	return v
})

// ValidateConfig checks a struct against its `validate` tags. The error names
// each bad field and never its value. Besides the tags of
// github.com/go-playground/validator, it knows:
//
//   - secret: not empty, with no surrounding space or control character;
//   - origin: an http or https scheme and a host, and nothing else;
//   - currency: an upper-case ISO 4217 code.
func ValidateConfig[Config any](config Config) error {
	err := configValidator().Struct(config)
	fields, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	problems := make([]string, len(fields))
	for i, field := range fields {
		problems[i] = field.StructNamespace() + " " + requirement(field)
	}
	return errors.New(strings.Join(problems, "; "))
}

// CheckSimulated reports whether a config struct holds one of its simulator's secrets,
// for [paytype.Description.Simulated]. Anyone can read those, so that is an error
// unless baseURL is on loopback.
func CheckSimulated[Config any](config Config, baseURL string, simulatorSecrets ...string) (simulated bool, err error) {
	return published.Check(config, baseURL, simulatorSecrets...)
}

func requirement(field validator.FieldError) string {
	switch field.Tag() {
	case "secret":
		return "must not be empty, nor hold surrounding spaces or control characters"
	case "origin":
		return "must be a scheme and a host only, such as https://api.example.com"
	case "currency":
		return "must be an ISO 4217 code, such as XOF"
	case "required":
		return "is required"
	case "required_with":
		return "is required with " + field.Param()
	case "required_without":
		return "is required without " + field.Param()
	case "excluded_with":
		return "cannot be set together with " + field.Param()
	case "oneof":
		return "must be one of: " + field.Param()
	case "gte":
		return "must be at least " + field.Param()
	case "min":
		return "must have a length of at least " + field.Param()
	default:
		return "must satisfy " + strings.TrimSuffix(field.Tag()+"="+field.Param(), "=")
	}
}

// isSecret refuses the newline that a secret read from a file often keeps: with
// it, every real webhook would be answered 401.
func isSecret(s string) bool {
	return s != "" && s == strings.TrimSpace(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

func isOrigin(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		strings.EqualFold(strings.TrimSuffix(s, "/"), u.Scheme+"://"+u.Host)
}
