// Package published lists the secrets of the built-in simulators, which anyone can
// read, and keeps them out of real accounts.
package published

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/payonce/payonce/internal/weburl"
)

var secrets []string

func secret(value string) string {
	secrets = append(secrets, value)
	return value
}

// The simulators' secrets. One that is replaced must stay listed.
var (
	WaveWebhookSecret = secret("wave_sn_WHS_simulated0001")
	WaveAPIKey        = secret("wave_sn_prod_simulated0002")

	SonatelWebhookSecret = secret("snt-hook-0001-simulated")
	SonatelClientSecret  = secret("snt-oauth-0002-simulated")

	WebPayClientSecret = secret("owp-oauth-0001-Kq7vXw2n")
	WebPayMerchantKey  = secret("owp-merch-0002-Rb4tYc8e")

	CinetPayAPIKey      = secret("sk_test_cp1Key0001Zt5mRb8")
	CinetPayAPIPassword = secret("cp1-pass-0002-Hd3sLy6u")

	CinetPayV2SecretKey = secret("cp2-hmac-0001-Wn4cJe9a")
	CinetPayV2APIKey    = secret("cp2-key-0002-Ub6gPx1f")

	PayDunyaMasterKey      = secret("pdy-master-0001-Fs8kQz3d")
	PayDunyaLivePrivateKey = secret("live_private_0002Yc5hTm7r")
	PayDunyaTestPrivateKey = secret("test_private_0002Yc5hTm7r")
	PayDunyaToken          = secret("pdy-app-0003-Ga2wNv9e")
)

// Check reports whether any field of an adapter's config struct holds a published
// secret, or one of others. That is an error unless baseURL is on loopback, where
// simulators listen.
func Check[Config any](config Config, baseURL string, others ...string) (simulated bool, err error) {
	for field, value := range reflect.ValueOf(config).Fields() {
		if !holdsSecret(value, slices.Concat(secrets, others)) {
			continue
		}
		if !weburl.Loopback(baseURL) {
			return false, fmt.Errorf("%s.%s holds a simulator's secret, which anyone can read: use the account's own or, "+
				"to try payonce, set BaseURL to the simulator's address on loopback", reflect.TypeFor[Config]().Name(), field.Name)
		}
		return true, nil
	}
	return false, nil
}

func holdsSecret(field reflect.Value, secrets []string) bool {
	if field.Kind() == reflect.Slice {
		for _, element := range field.Seq2() {
			if holdsSecret(element, secrets) {
				return true
			}
		}
	}
	return field.Kind() == reflect.String && field.Len() > 0 && slices.Contains(secrets, field.String())
}
