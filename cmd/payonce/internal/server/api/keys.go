package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// merchant is whom a request acts as.
type merchant string

func (m merchant) scope() sdk.Scope { return sdk.OnlyMerchants(string(m)) }

// key holds a digest, so that comparing takes the same time whatever the length.
type key struct {
	digest   [sha256.Size]byte
	merchant merchant
}

func digests(byMerchant map[string][]string) []key {
	var keys []key
	for name, secrets := range byMerchant {
		for _, secret := range secrets {
			keys = append(keys, key{sha256.Sum256([]byte(secret)), merchant(name)})
		}
	}
	return keys
}

type callerKey struct{}

func callerOf(ctx context.Context) merchant { return ctx.Value(callerKey{}).(merchant) }

// authenticated comes before routing, so that no route can be left open.
func (a *api) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		digest := sha256.Sum256([]byte(strings.TrimSpace(secret)))
		var caller merchant
		for _, k := range a.keys {
			if subtle.ConstantTimeCompare(digest[:], k.digest[:]) == 1 {
				caller = k.merchant
			}
		}
		if caller == "" || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", "Bearer")
			newProblem(http.StatusUnauthorized, "", `send one of the merchant's api_keys as "Authorization: Bearer <key>"`).write(w)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

// owns answers the same for another merchant's account as for none.
func (a *api) owns(caller merchant, account string) error {
	if a.Accounts[account].Merchant != string(caller) {
		return fmt.Errorf("%w %.64q", sdk.ErrUnknownAccount, account)
	}
	return nil
}
