package shop

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
)

// accounts returns those whose first variable is set. Set but blank is an error:
// a secret that failed to load must not quietly turn webhooks away.
func accounts(env *Env) []sdk.Account {
	var on []sdk.Account
	creditUndeclared := env.Flag("CREDIT_UNDECLARED")
	for _, account := range []struct {
		name, firstVariable string
		open                func(*Env) (sdk.Provider, error)
	}{
		{"wave", "WAVE_WEBHOOK_SECRET", openWave},
		{"sonatel", "SONATEL_CLIENT_ID", openSonatel},
		{"webpay", "WEBPAY_CLIENT_ID", openWebPay},
		{"cinetpay", "CINETPAY_API_KEY", openCinetPay},
		{"cinetpay-v2", "CINETPAY_V2_API_KEY", openCinetPayV2},
		{"paydunya", "PAYDUNYA_MASTER_KEY", openPayDunya},
	} {
		if _, set := os.LookupEnv(account.firstVariable); !set {
			continue
		}
		var own Env
		provider, err := account.open(&own)
		_, hasLedger := provider.(paytype.LedgerReader)
		readLedger := hasLedger && own.Flag(strings.ToUpper(account.name)+"_LEDGER")
		// A variable's name says more than the adapter's name for the field.
		if err = cmp.Or(own.Err, err); err != nil {
			env.Err = errors.Join(env.Err, fmt.Errorf("account %s: %w", account.name, err))
			continue
		}
		on = append(on, sdk.Account{Name: account.name, Provider: provider, ReadLedger: readLedger, CreditUndeclared: creditUndeclared})
	}
	return on
}

func openWave(env *Env) (sdk.Provider, error) {
	config := wave.Config{
		WebhookSecrets:     env.list("WAVE_WEBHOOK_SECRET"),
		APIKey:             env.Optional("WAVE_API_KEY"),
		BaseURL:            env.Optional("WAVE_BASE_URL"),
		SignatureTolerance: env.duration("WAVE_SIGNATURE_TOLERANCE"),
	}
	if config.APIKey == "" {
		slog.Warn("WAVE_API_KEY is not set, so a lost Wave webhook cannot be made up for")
	}
	return wave.New(config)
}

func openSonatel(env *Env) (sdk.Provider, error) {
	config := orangemoney.SonatelConfig{
		ClientID:     env.Required("SONATEL_CLIENT_ID"),
		ClientSecret: env.Required("SONATEL_CLIENT_SECRET"),
		CallbackKey:  env.Optional("SONATEL_CALLBACK_KEY"),
		MerchantCode: env.Optional("SONATEL_MERCHANT_CODE"),
		ReferenceKey: env.Optional("SONATEL_REFERENCE_KEY"),
		Sandbox:      env.Flag("SONATEL_SANDBOX"),
		BaseURL:      env.Optional("SONATEL_BASE_URL"),
	}
	secret := env.Optional("SONATEL_SIGNING_SECRET")
	if (secret == "") == (config.CallbackKey == "") {
		return nil, errors.New("set exactly one of SONATEL_SIGNING_SECRET and SONATEL_CALLBACK_KEY")
	}
	if strings.Trim(config.MerchantCode, "0123456789") != "" {
		return nil, errors.New("SONATEL_MERCHANT_CODE must be digits only")
	}
	if secret != "" {
		config.SigningSecrets = []string{secret}
	}
	return orangemoney.NewSonatel(config)
}

func openWebPay(env *Env) (sdk.Provider, error) {
	return orangemoney.NewWebPay(orangemoney.WebPayConfig{
		ClientID:     env.Required("WEBPAY_CLIENT_ID"),
		ClientSecret: env.Required("WEBPAY_CLIENT_SECRET"),
		MerchantKey:  env.Optional("WEBPAY_MERCHANT_KEY"),
		Country:      env.Required("WEBPAY_COUNTRY"),
		BaseURL:      env.Optional("WEBPAY_BASE_URL"),
	})
}

func openCinetPay(env *Env) (sdk.Provider, error) {
	return cinetpay.New(cinetpay.Config{
		APIKey:      env.Required("CINETPAY_API_KEY"),
		APIPassword: env.Required("CINETPAY_API_PASSWORD"),
		Sandbox:     env.Flag("CINETPAY_SANDBOX"),
		BaseURL:     env.Optional("CINETPAY_BASE_URL"),
	})
}

func openCinetPayV2(env *Env) (sdk.Provider, error) {
	return cinetpay.NewCheckoutV2(cinetpay.CheckoutV2Config{
		APIKey:    env.Required("CINETPAY_V2_API_KEY"),
		SiteID:    env.Required("CINETPAY_V2_SITE_ID"),
		SecretKey: env.Required("CINETPAY_V2_SECRET_KEY"),
		BaseURL:   env.Optional("CINETPAY_V2_BASE_URL"),
	})
}

func openPayDunya(env *Env) (sdk.Provider, error) {
	mode := paydunya.Mode(env.Required("PAYDUNYA_MODE"))
	if mode != "" && mode != paydunya.ModeLive && mode != paydunya.ModeTest {
		return nil, errors.New("PAYDUNYA_MODE must be test or live")
	}
	return paydunya.New(paydunya.Config{
		MasterKey:  env.Required("PAYDUNYA_MASTER_KEY"),
		PrivateKey: env.Required("PAYDUNYA_PRIVATE_KEY"),
		Token:      env.Required("PAYDUNYA_TOKEN"),
		Mode:       mode,
		BaseURL:    env.Optional("PAYDUNYA_BASE_URL"),
	})
}
