package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
)

const (
	shortestSecret = 32
	makeSecret     = "make one with: openssl rand -hex 32"
)

// Merchant is a shop. Its accounts are in [Config.Client].
type Merchant struct {
	Name    string
	APIKeys []string

	// Events has no URL if the shop takes none.
	Events events.Endpoint

	// Page is how the page of its payment links looks.
	Page paypage.Shop
}

// owners has the first merchant to use each name or key that must be unique.
type owners map[string]string

// claim returns the other merchant that has the name, if there is one.
func (o owners) claim(name, merchant string) (other string, taken bool) {
	o[name] = cmp.Or(o[name], merchant)
	return o[name], o[name] != merchant
}

func readMerchants(v value) (merchants []Merchant, accounts []sdk.Account) {
	apiKeys, names, keys := owners{}, owners{}, owners{}
	for _, e := range v.entries() {
		s := e.section()
		merchant := Merchant{Name: e.key, Page: readPage(s.get("page"))}
		if strings.Contains(e.key, "@") {
			e.fail("must be named with letters, digits or ._- only")
		}
		for _, item := range s.get("api_keys").items() {
			merchant.APIKeys = append(merchant.APIKeys, item.strongSecret())
			if other, taken := apiKeys.claim(item.text(), e.key); taken {
				item.fail("is also a key of the merchant %s; %s", other, makeSecret)
			}
		}
		if len(merchant.APIKeys) == 0 && s.get("api_keys").sound() {
			s.get("api_keys").fail("is required; %s", makeSecret)
		}
		if endpoint := s.get("events"); s.has("events") {
			merchant.Events = readEndpoint(endpoint)
		}

		listed := s.get("accounts").entries()
		if len(listed) == 0 {
			s.get("accounts").fail("needs at least one account")
		}
		for _, a := range listed {
			account := readAccount(a, e.key)
			if other, taken := names.claim(account.Name, e.key); taken {
				a.fail("has the name of an account of the merchant %s; names are routes, so each must be unique", other)
			} else if other, taken := keys.claim(cmp.Or(account.Key, account.Name), e.key); taken {
				a.fail("has the key of an account of the merchant %s", other)
			}
			accounts = append(accounts, account)
		}
		s.close()
		merchants = append(merchants, merchant)
	}
	return merchants, accounts
}

func (v value) strongSecret() string {
	secret := v.text()
	if len(secret) < shortestSecret {
		v.fail("must have at least %d characters; %s", shortestSecret, makeSecret)
	}
	return secret
}

func readEndpoint(v value) events.Endpoint {
	if v.node == nil {
		v.fail("is empty; give it a url and secrets, or remove it if the shop takes no events")
		return events.Endpoint{}
	}
	s := v.section()
	defer s.close()
	endpoint := events.Endpoint{URL: s.get("url").required()}
	if !weburl.Secure(endpoint.URL) && !weburl.Private(endpoint.URL) {
		s.get("url").fail("must be an https:// URL, or an http:// one at a private address or a name with no dot, such as http://shop:8000")
	}
	const cure = `make one with: echo "whsec_$(openssl rand -base64 32)"`
	for _, item := range s.get("secrets").items() {
		secret, err := events.ParseSecret(item.text())
		if err != nil {
			item.fail("%v; %s", err, cure)
		}
		endpoint.Secrets = append(endpoint.Secrets, secret)
	}
	if len(endpoint.Secrets) == 0 && s.get("secrets").sound() {
		s.get("secrets").fail("is required; %s", cure)
	}
	return endpoint
}

func readAccount(e entry, merchant string) sdk.Account {
	s := e.section()
	key, hold := s.get("key").text(), s.get("hold_undeclared").flag(true)
	account := sdk.Account{
		Name: e.key, Merchant: merchant, Key: key, HoldUndeclared: hold, CreditUndeclared: !hold,
		Label:               s.get("label").text(),
		ConfirmWithProvider: s.get("confirm_with_provider").flag(false),
		ReadLedger:          s.get("read_ledger").flag(false),
		ChecksPerSecond:     s.get("checks_per_second").number(),
		CheckConcurrency:    s.get("check_concurrency").integer(),
	}
	protocol, err := s.r.catalogue.Find(s.get("protocol").text())
	if err != nil {
		s.get("protocol").fail("must be one of: %s", strings.Join(s.r.catalogue.Names(), ", "))
		return account
	}
	settings := catalogue.Values{}
	for _, setting := range protocol.Settings {
		// Its value, perhaps a secret, would be stored and shown as the account's.
		if slices.Contains(s.known, setting.Key) {
			s.get("protocol").fail("has a setting named %s, like the account's own: rename that field of the adapter's config", setting.Key)
		}
		if texts := s.get(setting.Key).texts(); len(texts) > 0 {
			settings[setting.Key] = texts
		}
	}
	s.close()
	if !e.sound() {
		return account
	}
	if account.Provider, err = protocol.Open(settings); err != nil {
		s.blameSettings(err)
		return account
	}
	s.blame(sdk.Config{DatabaseURL: "postgres://", Accounts: []sdk.Account{account}}.Validate())
	return account
}

var settingName = regexp.MustCompile(`[a-z_]+`)

// blameSettings reports an adapter's complaint at the line of the first key that it names.
func (s *section) blameSettings(err error) {
	at := s.value
	for _, word := range settingName.FindAllString(err.Error(), -1) {
		if slices.Contains(s.known, word) {
			at.line = s.get(word).line
			break
		}
	}
	at.fail("is refused: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
}
