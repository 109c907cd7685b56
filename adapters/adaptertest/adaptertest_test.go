package adaptertest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestSoundAdaptersPass(t *testing.T) {
	for name, test := range map[string]struct {
		protocol simulator.Protocol
		options  adaptertest.Options
	}{
		"per-payment token and GET probe":                       {protocol: perPaymentToken()},
		"body HMAC, hundredths, sub-path and unique references": {protocol: kitPay(flaws{})},
		"one return URL":                 {protocol: changedCreator(oneReturnURL(true), ignoresCancelURL)},
		"constant hash":                  {protocol: constantHash()},
		"signed form values":             {protocol: joinedValues()},
		"open PUT with a reference only": {openCallback(), adaptertest.Options{Unauthenticated: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, adaptertest.Check(t.Context(), test.protocol, test.options))
		})
	}
}

func TestCheckSaysWhyItCannotRun(t *testing.T) {
	require.ErrorContains(t, adaptertest.Check(t.Context(), simulator.Protocol{}, adaptertest.Options{}), "a Protocol needs NewID")

	protocol := wavetest.Signed()
	protocol.NewProvider = func(string, simulator.Credentials) (paytype.Provider, error) { return nil, errors.New("no key") }
	require.ErrorContains(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}), "NewProvider: no key")

	protocol = wavetest.Signed()
	protocol.Compose = func(simulator.Payment, simulator.Credentials) (simulator.Webhook, error) {
		return simulator.Webhook{}, simulator.ErrNoWebhook
	}
	require.ErrorContains(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}), "the simulator failed")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, adaptertest.Check(ctx, wavetest.Signed(), adaptertest.Options{}), context.Canceled)
}

type closing struct {
	paytype.Provider
	open *int
}

func (c closing) Close() error {
	*c.open--
	return nil
}

func TestAdapterCanLoadKeysAtStartAndIsClosed(t *testing.T) {
	protocol, made, open := wavetest.Bearer(), 0, 0
	protocol.NewProvider = func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
		p, err := wavetest.Bearer().NewProvider(baseURL, c)
		require.NoError(t, err)
		_, err = p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "cos-1"}})
		require.ErrorIs(t, err, paytype.ErrNotFound)
		made, open = made+1, open+1
		return closing{p, &open}, nil
	}
	require.NoError(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}))
	require.Positive(t, made)
	require.Zero(t, open)
}
