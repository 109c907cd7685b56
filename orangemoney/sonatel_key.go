package orangemoney

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// verifyKey looks for CallbackKey in the header, and then in the URL.
func (s *Sonatel) verifyKey(r *paytype.Request) error {
	// Despite the scheme's name, the key is sent as it is, not in base64.
	err := adapters.VerifyAuthorization(r, "Basic", s.config.CallbackKey)
	if err == nil || r.URL == nil {
		return err
	}
	// Sonatel escapes a URL's ampersands as in HTML.
	query, _ := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, "&amp;", "&")) // other parameters are the app's
	key := query.Get("key")
	if key == "" {
		return fmt.Errorf("%w, and the URL has no key", err)
	}
	// A key pasted into a URL keeps its plus signs, which decode as spaces.
	keys := []string{s.config.CallbackKey, strings.ReplaceAll(s.config.CallbackKey, "+", " ")}
	if row, err := readSonatelCallback(r.Body); err == nil {
		keys = append(keys, s.keyFor(row.Reference.Text()))
	}
	if !adapters.SecretMatches(key, keys...) {
		return fmt.Errorf("%w: the URL's key is neither CallbackKey nor made from it for this reference", paytype.ErrNotAuthentic)
	}
	return nil
}

// callbackURL adds a key, since a callback to a QR code's own URL may come with
// no Authorization header.
func (s *Sonatel) callbackURL(webhookURL, reference string) string {
	address, err := url.Parse(webhookURL)
	if err != nil || s.config.CallbackKey == "" {
		return webhookURL
	}
	query := address.Query()
	query.Set("key", s.keyFor(reference))
	address.RawQuery = query.Encode()
	return address.String()
}

// keyFor returns a key that is good for one reference, since URLs reach access logs.
func (s *Sonatel) keyFor(reference string) string {
	mac := hmac.New(sha256.New, []byte(s.config.CallbackKey))
	mac.Write([]byte(reference))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
