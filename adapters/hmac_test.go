package adapters_test

import (
	"crypto"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func sum(hash crypto.Hash, secret, message string) []byte {
	h := hmac.New(hash.New, []byte(secret))
	h.Write([]byte(message))
	return h.Sum(nil)
}

func signedWith(header string) *paytype.Request {
	return &paytype.Request{Header: http.Header{"X-Sig": {header}}, Body: []byte("{}"), ReceivedAt: time.Unix(1000, 0)}
}

func TestBodySignatureVerifier(t *testing.T) {
	for _, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA512} {
		for inBase64, encode := range map[bool]func([]byte) string{false: hex.EncodeToString, true: base64.StdEncoding.EncodeToString} {
			v, err := adapters.NewBodySignatureVerifier(adapters.BodySignatureConfig{Header: "x-sig", Prefix: "mac=", Hash: hash, Base64: inBase64, Secrets: []string{"old", "new"}})
			require.NoError(t, err)
			good := sum(hash, "new", "{}")
			for header, want := range map[string]error{
				"mac=" + encode(good):                    nil,
				"mac=" + encode(sum(hash, "old", "{}")):  nil,
				"mac=" + encode(sum(hash, "", "{}")):     paytype.ErrNotAuthentic,
				"mac=" + encode(sum(hash, "new", "{} ")): paytype.ErrNotAuthentic,
				"mac=" + encode(good[:len(good)/2]):      paytype.ErrNotAuthentic,
				"mac=" + encode(append(good, good...)):   paytype.ErrNotAuthentic,
				encode(good):                             paytype.ErrNotAuthentic,
				"mac=":                                   paytype.ErrNotAuthentic,
				"":                                       paytype.ErrNotAuthentic,
			} {
				require.ErrorIs(t, v.Verify(signedWith(header)), want, header)
			}
		}
	}
	_, err := adapters.NewBodySignatureVerifier(adapters.BodySignatureConfig{Header: "x-sig", Hash: crypto.MD5, Secrets: []string{"s"}})
	require.ErrorContains(t, err, "Hash must be")
}

func TestSignatureVerifierWithOtherLabels(t *testing.T) {
	config := adapters.SignatureConfig{Header: "x-sig", TimestampLabel: "ts", SignatureLabel: "s", Separator: ".", Hash: crypto.SHA512, Secrets: []string{"key"}}
	v, err := adapters.NewSignatureVerifier(config)
	require.NoError(t, err)
	good := hex.EncodeToString(sum(crypto.SHA512, "key", "1000.{}"))
	require.NoError(t, v.Verify(signedWith("ts=1000,s="+good)))
	require.NoError(t, v.Verify(signedWith("ts=1000,s="+good[:126]+"zz,s="+strings.ToUpper(good))))
	require.ErrorContains(t, v.Verify(signedWith("t=1000,v1="+good)), "not of the form ts=<seconds>,s=<hex>")
	require.ErrorIs(t, v.Verify(signedWith("ts=1000,s="+mac("key", "1000.{}"))), paytype.ErrNotAuthentic)

	for _, config.SignatureLabel = range []string{"s=", "ts"} {
		_, err = adapters.NewSignatureVerifier(config)
		require.ErrorContains(t, err, "SignatureLabel")
	}
}
