package adapters_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func mac(secret, message string) string {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(message))
	return fmt.Sprintf("%x", h.Sum(nil))
}

func verify(t *testing.T, header string) error {
	v, err := adapters.NewSignatureVerifier(adapters.SignatureConfig{Header: "x-sig", Separator: ",", Secrets: []string{"old", "new"}})
	require.NoError(t, err)
	return v.Verify(&paytype.Request{Header: http.Header{"X-Sig": {header}}, Body: []byte("{}"), ReceivedAt: time.Unix(1000, 5e8)})
}

func TestSignatureVerifier(t *testing.T) {
	good := mac("new", "1000,{}")
	for header, want := range map[string]error{
		"t=1000,v1=" + good:                                  nil,
		"t=1000,v1=" + mac("old", "1000,{}"):                 nil,
		" v1 = " + good + " , v0=x, t = 1000":                nil,
		"t=1000,v1=zz,v1=" + mac("x", "") + ",v1=" + good:    nil,
		"t=700,v1=" + mac("new", "700,{}"):                   nil,
		"t=1300,v1=" + mac("new", "1300,{}"):                 nil,
		"t=699,v1=" + mac("new", "699,{}"):                   paytype.ErrStale,
		"t=1301,v1=" + mac("new", "1301,{}"):                 paytype.ErrStale,
		"t=999999999999,v1=" + mac("new", "999999999999,{}"): paytype.ErrStale,
		"t=1,v1=" + good:                                     paytype.ErrNotAuthentic,
		"t=1000,t=1001,v1=" + good:                           paytype.ErrNotAuthentic,
		"t=1000,v1=" + good[:62]:                             paytype.ErrNotAuthentic,
		"t=1000,v1=" + mac("", "1000,{}"):                    paytype.ErrNotAuthentic,
		"t=1000,v1=" + mac("new", "1000,{} "):                paytype.ErrNotAuthentic,
		"v1=" + mac("new", ",{}"):                            paytype.ErrNotAuthentic,
		"":                                                   paytype.ErrNotAuthentic,
	} {
		require.ErrorIs(t, verify(t, header), want, header)
	}
}

func FuzzSignatureHeader(f *testing.F) {
	for _, seed := range []string{"t=1000,v1=" + mac("new", "1000,{}"), "t=,v1=", ",,=", "t=-1,v1=" + mac("new", "-1,{}")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if verify(t, header) == nil {
			require.Regexp(t, `[0-9a-f]{64}`, strings.ToLower(header))
			require.Regexp(t, `t\s*=`, header)
		}
	})
}

func TestSecretMatches(t *testing.T) {
	require.True(t, adapters.SecretMatches("b", "a", "b"))
	require.False(t, adapters.SecretMatches("b%", "a", "b"))
	require.False(t, adapters.SecretMatches("", ""))
}

func TestValidateConfigNamesFieldsButNotValues(t *testing.T) {
	type config struct {
		Key string `validate:"secret"`
		URL string `validate:"origin"`
	}
	require.NoError(t, adapters.ValidateConfig(config{"hunter2", "http://127.0.0.1:80/"}))
	for _, bad := range []config{{"", ""}, {" ", "https://u:hunter2@a.example"}, {"hunter2\n", "https://a.example/hunter2"}, {"a\x00b", "ftp://a.example"}} {
		err := adapters.ValidateConfig(bad)
		require.ErrorContains(t, err, "config.Key must")
		require.ErrorContains(t, err, "config.URL must")
		require.NotContains(t, err.Error(), "hunter2")
	}
}
