package shop

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Env reads environment variables, without their surrounding spaces, and gathers
// what is wrong with them.
type Env struct{ Err error }

// Optional returns a variable, or "".
func (e *Env) Optional(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Required returns a variable that must not be missing or blank.
func (e *Env) Required(name string) string {
	value := e.Optional(name)
	if value == "" {
		e.fail("%s is missing or blank", name)
	}
	return value
}

// Flag returns an optional variable that is true or false.
func (e *Env) Flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(e.Optional(name), "false"))
	if err != nil {
		e.fail("%s must be true or false", name)
	}
	return on
}

// Address returns an optional URL without its final slash, or "".
func (e *Env) Address(name string) string {
	value := e.Optional(name)
	if u, err := url.Parse(value); value != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(value, "?#")) {
		e.fail("%s must be an address such as https://shop.example", name)
	}
	return strings.TrimRight(value, "/")
}

// list returns a required, comma-separated variable.
func (e *Env) list(name string) []string {
	var items []string
	for item := range strings.SplitSeq(os.Getenv(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		e.fail("%s is missing or blank", name)
	}
	return items
}

// duration returns an optional duration, or 0.
func (e *Env) duration(name string) time.Duration {
	value := e.Optional(name)
	if value == "" {
		return 0
	}
	d, err := time.ParseDuration(value)
	if err != nil || d <= 0 {
		e.fail("%s must be a positive duration, such as 5m", name)
	}
	return d
}

func (e *Env) fail(format, name string) { e.Err = errors.Join(e.Err, fmt.Errorf(format, name)) }
