package adapters

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"sync"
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
// where v1 is the HMAC-SHA256 of t, a separator and the raw body.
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
}

// SignatureVerifier checks timestamped HMAC signatures. It is safe for
// concurrent use.
type SignatureVerifier struct {
	header    string
	separator string
	tolerance time.Duration
	keys      []*sync.Pool // of *keyedMAC, a pool for each secret
}

// keyedMAC is reused because keying an HMAC costs as much as signing a small body.
type keyedMAC struct {
	hash    hash.Hash
	scratch []byte
}

// NewSignatureVerifier returns a verifier, or an error that names the bad field.
func NewSignatureVerifier(config SignatureConfig) (*SignatureVerifier, error) {
	if err := ValidateConfig(config); err != nil {
		return nil, err
	}
	v := &SignatureVerifier{
		header:    http.CanonicalHeaderKey(config.Header),
		separator: config.Separator,
		tolerance: cmp.Or(config.Tolerance, 5*time.Minute),
	}
	for _, secret := range config.Secrets {
		v.keys = append(v.keys, &sync.Pool{New: func() any {
			return &keyedMAC{hash: hmac.New(sha256.New, []byte(secret))}
		}})
	}
	return v, nil
}

// Verify returns nil, [paytype.ErrNotAuthentic], or [paytype.ErrStale] if the signature
// is right but its time is too far from r.ReceivedAt.
func (v *SignatureVerifier) Verify(r *paytype.Request) error {
	header := strings.Join(r.Header[v.header], ",")
	if header == "" {
		return fmt.Errorf("%w: no %s header", paytype.ErrNotAuthentic, v.header)
	}
	var timestamp string
	signatures := make([][sha256.Size]byte, 0, 4)
	for part := range strings.SplitSeq(header, ",") {
		name, value, _ := strings.Cut(part, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case name == "t" && timestamp != "" && value != timestamp:
			return fmt.Errorf("%w: the %s header has two timestamps", paytype.ErrNotAuthentic, v.header)
		case name == "t":
			timestamp = value
		case name == "v1" && len(value) == 2*sha256.Size:
			var signature [sha256.Size]byte
			if _, err := hex.Decode(signature[:], []byte(value)); err == nil {
				signatures = append(signatures, signature)
			}
		}
	}
	// 40 bits reach far beyond any real date, and cannot overflow a time.Time.
	seconds, err := strconv.ParseUint(timestamp, 10, 40)
	if err != nil || len(signatures) == 0 {
		return fmt.Errorf("%w: the %s header is not of the form t=<seconds>,v1=<hex>", paytype.ErrNotAuthentic, v.header)
	}
	if !v.matches(timestamp, r.Body, signatures) {
		return fmt.Errorf("%w: the signature matches no configured secret", paytype.ErrNotAuthentic)
	}
	signedAt := time.Unix(int64(seconds), 0)
	if r.ReceivedAt.Truncate(time.Second).Sub(signedAt).Abs() > v.tolerance {
		return fmt.Errorf("%w: signed at %s, more than %s from its receipt", paytype.ErrStale, signedAt.UTC().Format(time.RFC3339), v.tolerance)
	}
	return nil
}

func (v *SignatureVerifier) matches(timestamp string, body []byte, signatures [][sha256.Size]byte) bool {
	match := 0
	for _, pool := range v.keys {
		mac := pool.Get().(*keyedMAC)
		mac.hash.Reset()
		mac.scratch = append(append(mac.scratch[:0], timestamp...), v.separator...)
		mac.hash.Write(mac.scratch)
		mac.hash.Write(body)
		mac.scratch = mac.hash.Sum(mac.scratch[:0])
		for i := range signatures {
			match |= subtle.ConstantTimeCompare(mac.scratch, signatures[i][:])
		}
		pool.Put(mac)
	}
	return match == 1
}
