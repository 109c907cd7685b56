// Package config reads the file of "payonce serve". It is strict, and its errors
// give the line and the cure, and never a value.
package config

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// DefaultListen is where the server listens unless told otherwise.
const DefaultListen = "127.0.0.1:8080"

// WebhooksPath is where the receiver is mounted.
const WebhooksPath = "/webhooks"

// Config is a file's content, checked.
type Config struct {
	Listen string

	// MetricsListen is empty if metrics are off.
	MetricsListen string

	// Client has every merchant's accounts. Worker lacks only its handlers.
	Client sdk.Config
	Worker sdk.WorkerConfig

	Merchants []Merchant

	// Operator hears of every case and problem, if it has a URL.
	Operator events.Endpoint

	// Catalogue has the protocols that the file could choose from.
	Catalogue catalogue.Catalogue

	// Console has no users if the console is off.
	Console Console
}

// Console is the console and its sign-in.
type Console struct {
	signin.Config
	Location *time.Location
}

// Load reads a file. Its error has a line for each problem.
func Load(path string, getenv func(name string) string, protocols catalogue.Catalogue) (Config, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	return Parse(path, content, getenv, protocols)
}

// Parse is [Load] for a file's content.
func Parse(name string, content []byte, getenv func(name string) string, protocols catalogue.Catalogue) (Config, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Config{}, fmt.Errorf("%s is empty", name)
	} else if err != nil {
		return Config{}, syntaxError(name, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return Config{}, fmt.Errorf("%s:%d: a second document begins; remove the --- line", name, max(second.Line, 1))
	}

	r := &reader{getenv: getenv, catalogue: protocols}
	config := read(value{r: r}.child("", 1, document.Content[0]).section())
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var problems []error
	for _, p := range r.problems {
		problems = append(problems, fmt.Errorf("%s:%d: %s", name, p.line, p.text))
	}
	return config, errors.Join(problems...)
}

var syntaxPattern = regexp.MustCompile(`^yaml: line (\d+): (.*)`)

// syntaxError passes on only messages that have a line. The others may quote a
// value that begins with a star.
func syntaxError(name string, err error) error {
	const cure = `indent with spaces, and put quotes around a value that begins with a symbol or is in a list, as in ["${NAME}"]`
	if match := syntaxPattern.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s:%s: not valid YAML from about here (%s); %s", name, match[1], match[2], cure)
	}
	return fmt.Errorf("%s is not valid YAML in UTF-8; %s", name, cure)
}

func read(file *section) Config {
	defer file.close()
	c := Config{
		Catalogue:     file.r.catalogue,
		Listen:        parsed(file.get("listen"), DefaultListen, addressForm, Address),
		MetricsListen: parsed(file.get("metrics_listen"), "", addressForm, Address),
		Client: sdk.Config{
			PublicURL:        parsed(file.get("public_url"), "", publicForm, webhooksURL),
			DatabaseURL:      file.get("database_url").required(),
			MaxConnections:   file.get("max_connections").integer(),
			Schema:           file.get("schema").text(),
			ManualMigrations: file.get("manual_migrations").flag(false),
			PaymentWindow:    file.get("payment_window").duration(0),
			CheckDeadline:    file.get("check_deadline").duration(0),
		},
		Worker: sdk.WorkerConfig{
			RedisURL:             file.get("redis_url").text(),
			AllowSeveralPayments: file.get("allow_several_payments").flag(false),
			Concurrency:          file.get("concurrency").integer(),
			ArchiveAfter:         file.get("archive_after").duration(0),
			PurgeAfter:           file.get("purge_after").duration(0),
		},
	}
	for _, proxy := range file.get("trusted_proxies").items() {
		c.Client.TrustedProxies = append(c.Client.TrustedProxies, parsed(proxy, netip.MustParsePrefix("::1/128"), "an address or a network, such as 10.0.0.0/8", network))
	}
	file.get("database_url").checkEscapes()
	file.get("redis_url").checkEscapes()
	file.blame(c.Client.Validate())

	c.Merchants, c.Client.Accounts = readMerchants(file.get("merchants"))
	if operator := file.get("operator"); file.has("operator") {
		c.Operator = readEndpoint(operator)
		c.Operator.Operator = true
	}
	c.Client.Links = readLinks(file.get("staff_may_allow_parts"), c)
	c.Console = readConsole(file.get("console"), c.Merchants)
	switch {
	case len(c.Merchants) > 0:
		if c.Operator.URL != "" || slices.ContainsFunc(c.Merchants, func(m Merchant) bool { return m.Events.URL != "" }) {
			file.get("redis_url").required()
		}
		worker := c.Worker
		worker.OnSuccess = func(context.Context, *sdk.Tx, sdk.Payment) error { return nil }
		file.blame(worker.Validate())
	case len(c.Console.Users) == 0:
		file.get("merchants").fail("is required, unless the file is for the console alone")
	}
	return c
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

// blame reports the SDK's complaint about a field at the key of the same name.
func (s *section) blame(err error) {
	field, ok := errors.AsType[*paytype.FieldError](err)
	if !ok {
		if err != nil {
			s.fail("is refused: %v", err)
		}
		return
	}
	key := strings.ToLower(wordBreak.ReplaceAllString(field.Field[strings.LastIndex(field.Field, ".")+1:], "${1}_$2"))
	if slices.Contains(s.known, key) {
		s.get(key).fail("%s", field.Limit)
	} else {
		s.fail("has a %s that %s", key, field.Limit)
	}
}

// checkEscapes refuses a URL whose password would be taken for a host or a
// database, which drivers quote in their errors.
func (v value) checkEscapes() {
	_, rest, _ := strings.Cut(v.text(), "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		v.fail("must have any @, /, ? or # in its user or password written as %%40, %%2F, %%3F or %%23")
	}
}

const publicForm = "an https:// URL with no path, such as https://pay.shop.example, or an http:// one on this machine"

// webhooksURL refuses a path, under which the console's links would lead nowhere.
func webhooksURL(public string) (string, error) {
	origin, err := url.Parse(strings.TrimSuffix(public, "/"))
	if err != nil || !weburl.Secure(public) || *origin != (url.URL{Scheme: origin.Scheme, Host: origin.Host}) {
		return "", errors.New("must be " + publicForm)
	}
	return origin.String() + WebhooksPath, nil
}

const addressForm = "a host and a port, such as 127.0.0.1:8080, or 0.0.0.0:8080 for every interface"

// Address checks an address to listen on.
func Address(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("must be " + addressForm)
	}
	return text, nil
}

func network(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Prefix(addr.BitLen())
	}
	return netip.ParsePrefix(text)
}
