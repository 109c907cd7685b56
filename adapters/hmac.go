package adapters

import (
	"crypto"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"strings"
	"sync"

	"github.com/payonce/payonce/sdk/paytype"
)

// BodySignatureConfig describes a header that holds an HMAC of the raw body alone.
type BodySignatureConfig struct {
	// Header is the header's name.
	Header string `validate:"required"`

	// Prefix stands before the signature, such as "sha256=". It may be empty.
	Prefix string

	// Hash is [crypto.SHA256], the default, or [crypto.SHA512].
	Hash crypto.Hash

	// Base64 means that the signature is in standard base64, not in hex.
	Base64 bool

	// Secrets are the keys. Any of them may match.
	Secrets []string `validate:"min=1,dive,secret"`
}

// BodySignatureVerifier checks HMAC signatures that cover no time, so that a
// webhook is never stale. It is safe for concurrent use.
type BodySignatureVerifier struct {
	header string
	prefix string
	decode func(string) ([]byte, error)
	keys   keyring
}

// NewBodySignatureVerifier returns a verifier, or an error that names the bad field.
func NewBodySignatureVerifier(config BodySignatureConfig) (*BodySignatureVerifier, error) {
	if err := ValidateConfig(config); err != nil {
		return nil, err
	}
	keys, err := newKeyring(config.Hash, config.Secrets)
	if err != nil {
		return nil, err
	}
	v := &BodySignatureVerifier{header: http.CanonicalHeaderKey(config.Header), prefix: config.Prefix, decode: hex.DecodeString, keys: keys}
	if config.Base64 {
		v.decode = base64.StdEncoding.DecodeString
	}
	return v, nil
}

// Verify returns nil or [paytype.ErrNotAuthentic].
func (v *BodySignatureVerifier) Verify(r *paytype.Request) error {
	header := strings.TrimSpace(r.Header.Get(v.header))
	if header == "" {
		return fmt.Errorf("%w: no %s header", paytype.ErrNotAuthentic, v.header)
	}
	encoded, prefixed := strings.CutPrefix(header, v.prefix)
	signature, err := v.decode(encoded)
	if !prefixed || err != nil || len(signature) != v.keys.size {
		return fmt.Errorf("%w: the %s header is not of the form %s<signature of %d bytes>", paytype.ErrNotAuthentic, v.header, v.prefix, v.keys.size)
	}
	return v.keys.verify("", "", r.Body, signature)
}

// keyring checks HMACs against each of an account's secrets.
type keyring struct {
	size  int          // of a signature, in bytes
	pools []*sync.Pool // of *keyedMAC, a pool for each secret
}

// keyedMAC is reused because keying an HMAC costs as much as signing a small body.
type keyedMAC struct {
	hash    hash.Hash
	scratch []byte
}

func newKeyring(algorithm crypto.Hash, secrets []string) (keyring, error) {
	var newHash func() hash.Hash
	switch algorithm {
	case 0, crypto.SHA256:
		newHash = sha256.New
	case crypto.SHA512:
		newHash = sha512.New
	default:
		return keyring{}, errors.New("a signature's Hash must be crypto.SHA256 or crypto.SHA512")
	}
	k := keyring{size: newHash().Size()}
	for _, secret := range secrets {
		k.pools = append(k.pools, &sync.Pool{New: func() any { return &keyedMAC{hash: hmac.New(newHash, []byte(secret))} }})
	}
	return k, nil
}

// verify checks, in constant time, that one of the signatures, which stand end to
// end, covers timestamp, separator and body.
func (k keyring) verify(timestamp, separator string, body, signatures []byte) error {
	match := 0
	for _, pool := range k.pools {
		mac := pool.Get().(*keyedMAC)
		mac.hash.Reset()
		mac.scratch = append(append(mac.scratch[:0], timestamp...), separator...)
		mac.hash.Write(mac.scratch)
		mac.hash.Write(body)
		mac.scratch = mac.hash.Sum(mac.scratch[:0])
		for rest := signatures; len(rest) >= k.size; rest = rest[k.size:] {
			match |= subtle.ConstantTimeCompare(mac.scratch, rest[:k.size])
		}
		pool.Put(mac)
	}
	if match != 1 {
		return fmt.Errorf("%w: the signature matches no configured secret", paytype.ErrNotAuthentic)
	}
	return nil
}
