package adapters

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// SecretMatches reports, in constant time, whether got is one of the secrets.
// An empty value matches nothing.
func SecretMatches(got string, secrets ...string) bool {
	// Comparing digests hides the secrets' lengths too.
	digest := sha256.Sum256([]byte(got))
	match := 0
	for _, secret := range secrets {
		want := sha256.Sum256([]byte(secret))
		match |= subtle.ConstantTimeCompare(digest[:], want[:])
	}
	return match == 1 && got != ""
}

// VerifyAuthorization checks that r carries "Authorization: <scheme> <secret>"
// with one of the secrets, as it is. It returns nil or [paytype.ErrNotAuthentic].
func VerifyAuthorization(r *paytype.Request, scheme string, secrets ...string) error {
	gotScheme, got, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(gotScheme, scheme) {
		return fmt.Errorf("%w: no Authorization header with the %s scheme", paytype.ErrNotAuthentic, scheme)
	}
	if !SecretMatches(strings.TrimSpace(got), secrets...) {
		return fmt.Errorf("%w: the Authorization header matches no configured secret", paytype.ErrNotAuthentic)
	}
	return nil
}

// SignatureConfig describes a header of the form "t=<unix seconds>,v1=<hex>",
// where v1 is the HMAC of t, a separator and the raw body. For a signature that
// covers no time, see [BodySignatureConfig].
type SignatureConfig struct {
	// Header is the header's name.
	Header string `validate:"required"`

	// Separator stands between t and the body in the signed bytes. It may be empty.
	Separator string

	// Secrets are the keys. Any of them may match any v1 in the header.
	Secrets []string `validate:"min=1,dive,secret"`

	// Tolerance is how far t may be from the time of receipt, in either
	// direction. The default is 5 minutes.
	Tolerance time.Duration `validate:"gte=0"`

	// TimestampLabel and SignatureLabel replace "t" and "v1". Give them without the "=".
	TimestampLabel string `validate:"excludesall==0x2C "`
	SignatureLabel string `validate:"excludesall==0x2C ,nefield=TimestampLabel"`

	// Hash is [crypto.SHA256], the default, or [crypto.SHA512].
	Hash crypto.Hash
}

// SignatureVerifier checks timestamped HMAC signatures. It is safe for
// concurrent use.
type SignatureVerifier struct {
	header    string
	separator string
	tolerance time.Duration
	keys      keyring

	timestampLabel, signatureLabel string
}

// NewSignatureVerifier returns a verifier, or an error that names the bad field.
func NewSignatureVerifier(config SignatureConfig) (*SignatureVerifier, error) {
	config.TimestampLabel, config.SignatureLabel = cmp.Or(config.TimestampLabel, "t"), cmp.Or(config.SignatureLabel, "v1")
	if err := ValidateConfig(config); err != nil {
		return nil, err
	}
	keys, err := newKeyring(config.Hash, config.Secrets)
	if err != nil {
		return nil, err
	}
	return &SignatureVerifier{
		header:    http.CanonicalHeaderKey(config.Header),
		separator: config.Separator,
		tolerance: cmp.Or(config.Tolerance, 5*time.Minute),
		keys:      keys,

		timestampLabel: config.TimestampLabel,
		signatureLabel: config.SignatureLabel,
	}, nil
}

// Verify returns nil, [paytype.ErrNotAuthentic], or [paytype.ErrStale] if the signature
// is right but its time is too far from r.ReceivedAt.
func (v *SignatureVerifier) Verify(r *paytype.Request) error {
	header := strings.Join(r.Header[v.header], ",")
	if header == "" {
		return fmt.Errorf("%w: no %s header", paytype.ErrNotAuthentic, v.header)
	}
	var timestamp string
	signatures := make([]byte, 0, 4*sha256.Size)
	for part := range strings.SplitSeq(header, ",") {
		name, value, _ := strings.Cut(part, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case name == v.timestampLabel && timestamp != "" && value != timestamp:
			return fmt.Errorf("%w: the %s header has two timestamps", paytype.ErrNotAuthentic, v.header)
		case name == v.timestampLabel:
			timestamp = value
		case name == v.signatureLabel && len(value) == 2*v.keys.size:
			if more, err := hex.AppendDecode(signatures, []byte(value)); err == nil {
				signatures = more
			}
		}
	}
	// 40 bits reach far beyond any real date, and cannot overflow a time.Time.
	seconds, err := strconv.ParseUint(timestamp, 10, 40)
	if err != nil || len(signatures) == 0 {
		return fmt.Errorf("%w: the %s header is not of the form %s=<seconds>,%s=<hex>", paytype.ErrNotAuthentic, v.header, v.timestampLabel, v.signatureLabel)
	}
	if err := v.keys.verify(timestamp, v.separator, r.Body, signatures); err != nil {
		return err
	}
	signedAt := time.Unix(int64(seconds), 0)
	if r.ReceivedAt.Truncate(time.Second).Sub(signedAt).Abs() > v.tolerance {
		return fmt.Errorf("%w: signed at %s, more than %s from its receipt", paytype.ErrStale, signedAt.UTC().Format(time.RFC3339), v.tolerance)
	}
	return nil
}
