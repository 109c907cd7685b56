package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

const file = `public_url: https://pay.shop.example
database_url: ${DATABASE_URL}
redis_url: redis://localhost
merchants:
  shop:
    api_keys: ["${API_KEY}", "${OLD_API_KEY:-}"]
    events:
      url: https://shop.example/payonce
      secrets: ["${EVENT_SECRET}"]
    accounts:
      wave:
        protocol: wave
        webhook_secrets: [hush-webhook]
        base_url: ${WAVE_BASE_URL:-}
console:
  session_secret: hush-session-0123456789abcdef0123
  users:
    awa:
      password_hash: $2a$10$hushhushhushhushhushhushhushhushhushhushhushhushhush0
      merchants: [shop]
      roles: [support]
`

var environment = map[string]string{
	"DATABASE_URL": "postgres://me:hush@localhost/shop",
	"API_KEY":      `hush: "#[not yaml] ${HOME} 0123456789`,
	"EVENT_SECRET": "whsec_hushhushhushhushhushhushhushhush",
}

func parse(content string) (config.Config, error) {
	return config.Parse("payonce.yaml", []byte(content), func(name string) string { return environment[name] }, catalogue.Catalogue{})
}

func TestAFileIsReadWithSafeDefaults(t *testing.T) {
	t.Parallel()
	utf16le := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(file)) {
		utf16le += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, content := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", " \r\n"), "---\n" + strings.TrimSpace(file), utf16le} {
		c, err := parse(content)
		require.NoError(t, err)
		assert.Equal(t, "127.0.0.1:8080", c.Listen)
		assert.Empty(t, c.MetricsListen)
		assert.Equal(t, []string{environment["API_KEY"]}, c.Merchants[0].APIKeys, "a variable is text, whatever it holds")
		assert.Equal(t, "shop", c.Client.Accounts[0].Merchant)
		assert.True(t, c.Client.Accounts[0].HoldUndeclared)
		assert.Equal(t, 8*time.Hour, c.Console.Lifetime)
		assert.Contains(t, c.Console.Users[0].Actions, console.ActionRelease)
	}
}

func TestEventsMayGoByPlainHTTPToAContainer(t *testing.T) {
	t.Parallel()
	c, err := parse(strings.Replace(file, "https://shop.example", "http://shop:8000", 1))
	require.NoError(t, err)
	assert.Contains(t, c.Merchants[0].Events.URL, "http://shop:8000")
}

func TestASecretCanComeFromAFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("k", 32)+"\r\n"), 0o600))
	c, err := parse(strings.Replace(file, "${API_KEY}", "${file:"+path+"}", 1))
	require.NoError(t, err)
	assert.Equal(t, []string{strings.Repeat("k", 32)}, c.Merchants[0].APIKeys)
}

func TestAMistakeIsReportedOnceWithItsLineAndCureAndNoSecret(t *testing.T) {
	t.Parallel()
	const other = "  other:\n    api_keys: [%K]\n    accounts:\n      %A: {protocol: wave, webhook_secrets: hush-other%X}\nconsole:"
	second := func(key, account, more string) string {
		return strings.NewReplacer("%K", key, "%A", account, "%X", more).Replace(other)
	}
	strong := strings.Repeat("hush", 8)
	for _, test := range []struct{ old, changed, want string }{
		{"merchants:\n  shop", "lisen: x\nmerchants:\n  shop", ":4: lisen is unknown; the keys here are: listen, "},
		{" base_url", " bse_url", ":14: merchants.shop.accounts.wave.bse_url is unknown; the keys here are: key, "},
		{"base_url: ${WAVE_BASE_URL:-}", "hush0123: x", ":14: a key of merchants.shop.accounts.wave is unknown"},
		{"${WAVE_BASE_URL:-}", "${WAVE_BASE_URL}", ":14: merchants.shop.accounts.wave.base_url needs the variable WAVE_BASE_URL"},
		{"${WAVE_BASE_URL:-}", "hush", ":14: merchants.shop.accounts.wave is refused: wave: "},
		{"${API_KEY}", "${UNSET}", ":6: merchants.shop.api_keys[0] needs the variable UNSET"},
		{"${API_KEY}", "${hush hush", ":6: merchants.shop.api_keys[0] has a ${ that is not"},
		{"${API_KEY}", strong[1:], ":6: merchants.shop.api_keys[0] must have at least 32 characters; make one with: openssl"},
		{`"${API_KEY}"`, "${API_KEY}", "not valid YAML from about here"},
		{"hush-webhook", "*hush", "is not valid YAML"},
		{"${EVENT_SECRET}", "whsec_" + strong[:28], ":9: merchants.shop.events.secrets[0] must hold 24 to 64 bytes; make one with"},
		{"${EVENT_SECRET}", strong, ":9: merchants.shop.events.secrets[0] must be whsec_ and then base64"},
		{"https://shop.example", "http://me:hush@shop.example", ":8: merchants.shop.events.url must be an https:// URL"},
		{"pay.shop.example", "pay.shop.example/webhooks", ":1: public_url must be an https:// URL with no path"},
		{"protocol: wave", "protocol: hush", ":12: merchants.shop.accounts.wave.protocol must be one of: wave, "},
		{"base_url: ${WAVE_BASE_URL:-}", "checks_per_second: -1", ":14: merchants.shop.accounts.wave.checks_per_second must be at least"},
		{"base_url: ${WAVE_BASE_URL:-}", "protocol: wave", ":14: merchants.shop.accounts.wave.protocol is given twice"},
		{"${DATABASE_URL}", "postgres://me:hush@localhost:port", ":2: database_url "},
		{"${DATABASE_URL}", "postgres://me:12/hush@localhost/shop", ":2: database_url must have any @, /, ? or # in its user or password written as %40"},
		{"redis://localhost", "hush@localhost", ":3: redis_url is not a valid redis://"},
		{"redis_url: redis://localhost\n", "", ":1: redis_url is required"},
		{"merchants:\n  shop", "listen: 8080\nmerchants:\n  shop", ":4: listen must be a host and a port"},
		{"merchants:\n  shop", "payment_window: 30\nmerchants:\n  shop", ":4: payment_window must be a duration"},
		{"console:", second(`"${API_KEY}"`, "wave2", ""), ":16: merchants.other.api_keys[0] is also a key of the merchant shop"},
		{"console:", second(strong, "wave", ""), ":18: merchants.other.accounts.wave has the name of an account of the merchant shop"},
		{"console:", second(strong, "wave2", ", key: wave"), ":18: merchants.other.accounts.wave2 has the key of an account of the merchant shop"},
		{"hush-session-0123456789abcdef0123", "hush", ":16: console.session_secret must have at least 32"},
		{"$2a$10$", "", ":19: console.users.awa.password_hash must be a bcrypt hash"},
		{"[shop]", "[shoq]", ":20: console.users.awa.merchants[0] must be a merchant of this file"},
		{"[support]", "[admin]", ":21: console.users.awa.roles[0] must be read, support, refunds or links"},
		{"${WAVE_BASE_URL:-}", "!hush", ":14: merchants.shop.accounts.wave.base_url begins with ! or &"},
		{"${WAVE_BASE_URL:-}", "&hush", ":14: merchants.shop.accounts.wave.base_url begins with ! or &"},
		{"${WAVE_BASE_URL:-}", "${file:" + os.DevNull + "}", ":14: merchants.shop.accounts.wave.base_url needs the file"},
		{"base_url: ${WAVE_BASE_URL:-}", "checks_per_second: 0", ":14: merchants.shop.accounts.wave.checks_per_second must be above 0"},
		{"merchants:\n  shop", "purge_after: 0s\nmerchants:\n  shop", ":4: purge_after must be above 0"},
		{"      url: https://shop.example/payonce\n      secrets: [\"${EVENT_SECRET}\"]\n", "", ":7: merchants.shop.events is empty"},
		{"console:", "      trial: {protocol: cinetpay, api_key: sk_test_hush, api_password: hush, sandbox: false, base_url: 'http://127.0.0.1:1'}\nconsole:", ":15: merchants.shop.accounts.trial is refused: sandbox is false, but the key is a test key"},
		{"console:", "---\nconsole:", ":15: a second document begins"},
		{file, "# nothing\n", "is empty"},
	} {
		require.Contains(t, file, test.old)
		_, err := parse(strings.Replace(file, test.old, test.changed, 1))
		if assert.ErrorContains(t, err, test.want) {
			assert.Regexp(t, `^payonce\.yaml[^\n]*$`, err.Error())
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}

func TestAnAddedProtocolIsRead(t *testing.T) {
	t.Parallel()
	read := func(own plugin.Protocol, settings string) (config.Config, error) {
		own.Name = "own"
		protocols, err := catalogue.New(own)
		require.NoError(t, err)
		file := "database_url: postgres://db\nmerchants: {m: {api_keys: [" + strings.Repeat("k", 32) + "], accounts: {a: {protocol: own, " + settings + "}}}}"
		return config.Parse("payonce.yaml", []byte(file), nil, protocols)
	}
	c, err := read(plugin.New(wavetest.Signed(), wave.New), "webhook_secrets: [s]")
	require.NoError(t, err)
	assert.IsType(t, &wave.Provider{}, c.Client.Accounts[0].Provider)
	assert.Contains(t, c.Catalogue.Names(), "own")

	_, err = read(plugin.New(wavetest.Signed(), func(c struct{ Key string }) (*wave.Provider, error) {
		return wave.New(wave.Config{WebhookSecrets: []string{c.Key}})
	}), "key: hunter2")
	require.ErrorContains(t, err, "has a setting named key")
}
