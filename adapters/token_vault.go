package adapters

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

const (
	saltSize = 32

	// vaultPatience bounds the wait for a turn at the vault, which includes another
	// process's login, and again the wait for the vault to store a token.
	vaultPatience = 5 * time.Second
)

// TokenOwner is the account to which access tokens belong.
type TokenOwner struct {
	// BaseURL is where it logs in, which tells a sandbox from the live API.
	BaseURL string

	// ID names the account there, such as a client id. Only its hash is stored.
	ID string

	// Secret is what it logs in with. The vault's copy of a token is encrypted
	// under a key derived from it and ID.
	Secret string
}

// NewSharedTokenCache is [NewTokenCache] for all of an installation's processes.
// Before it logs in, it looks in the [paytype.TokenVault] of the caller's context
// or, if that has none, in the last one that it saw. It logs in by itself if there
// is no vault, if the vault fails or is slow, or if owner has no Secret.
func NewSharedTokenCache(owner TokenOwner, login func(context.Context) (Token, error)) *TokenCache {
	owner.BaseURL = strings.TrimSuffix(owner.BaseURL, "/")
	return &TokenCache{login: login, owner: owner}
}

// fromVault returns the vault's token if it is usable, and otherwise logs in and
// stores the result. It reports false if the vault gave it no turn.
func (c *TokenCache) fromVault(ctx context.Context, vault paytype.TokenVault, usable func(heldToken) bool) (token heldToken, served bool, err error) {
	vaultCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(vaultPatience, cancel)
	defer patience.Stop()
	vaultErr := vault.Update(vaultCtx, c.owner.name(), func(_ context.Context, sealed []byte) ([]byte, error) {
		patience.Stop()
		defer patience.Reset(vaultPatience)
		// A vault may call again after a failed write, which must not log in twice.
		if !served {
			served = true
			if stored, ok := c.owner.open(sealed); ok && usable(stored) {
				token = stored
				return nil, nil
			}
			// The login is not tied to the vault's connection.
			token, err = c.logIn(ctx)
		}
		if err != nil || token.Value == "" {
			return nil, err
		}
		return c.owner.seal(token)
	})
	if vaultErr != nil && err == nil {
		slog.WarnContext(ctx, "the token vault failed, so this process's login is not shared", "api", c.owner.BaseURL, "error", vaultErr)
	}
	return token, served, err
}

func (o TokenOwner) name() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", o.BaseURL, o.ID)))
}

// seal returns a new salt, followed by the nonce and the ciphertext.
func (o TokenOwner) seal(token heldToken) ([]byte, error) {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // never fails
	aead, err := o.cipher(salt)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(token)
	if err != nil {
		return nil, err
	}
	return slices.Concat(salt, aead.Seal(nil, nil, plain, []byte(o.name()))), nil
}

// open reports false for what is absent, damaged or sealed under another secret.
func (o TokenOwner) open(sealed []byte) (token heldToken, ok bool) {
	if len(sealed) < saltSize {
		return heldToken{}, false
	}
	aead, err := o.cipher(sealed[:saltSize])
	if err != nil {
		return heldToken{}, false
	}
	plain, err := aead.Open(nil, nil, sealed[saltSize:], []byte(o.name()))
	ok = err == nil && json.Unmarshal(plain, &token) == nil
	return token, ok
}

func (o TokenOwner) cipher(salt []byte) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, fmt.Appendf(nil, "%q %q", o.ID, o.Secret), salt, "payonce access token 1", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
