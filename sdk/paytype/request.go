package paytype

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// Request is a webhook as plain data. Only [Masker.Mask] and
// [Request.MatchToken] may change it.
type Request struct {
	Method string

	// URL is the public URL. Like ClientAddr, it follows forwarding headers
	// only from the configured proxies.
	URL *url.URL

	// SubPath is what follows the account's name in the path, without the
	// leading slash.
	SubPath string

	Header http.Header

	// Body is the raw bytes, as signed.
	Body []byte

	ClientAddr netip.Addr

	// ReceivedAt is the time to compare a signature's timestamp with.
	ReceivedAt time.Time

	// Tokens serves MatchToken. The receiver sets it; tests may set their own.
	Tokens TokenIndex

	// Declared is the payment that MatchToken found. It is stored with the
	// request, so ParseTransactionID can rely on it when the token is masked.
	Declared Ref
}

// TokenIndex finds an account's declared payments by their per-payment token.
type TokenIndex interface {
	// FindToken returns [ErrNotFound] if no declaration holds the token.
	FindToken(ctx context.Context, token string) (Ref, error)
}

// MatchToken authenticates a request by the per-payment token that it carries,
// and sets r.Declared. Its error is fit for Verify to return: [ErrNotAuthentic]
// if no declaration of this account holds the token, [ErrCannotVerify] if the
// look-up failed.
func (r *Request) MatchToken(ctx context.Context, token string) error {
	if token == "" {
		return fmt.Errorf("%w: no notification token", ErrNotAuthentic)
	}
	if r.Tokens == nil {
		return fmt.Errorf("%w: the request has no token index", ErrCannotVerify)
	}
	ref, err := r.Tokens.FindToken(ctx, token)
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: the notification token matches no declared payment", ErrNotAuthentic)
	}
	if err != nil {
		return fmt.Errorf("%w: look up the notification token: %w", ErrCannotVerify, err)
	}
	r.Declared = ref
	return nil
}

// Clone returns a deep copy of r.
func (r *Request) Clone() *Request {
	clone := *r
	if r.URL != nil {
		clone.URL = new(*r.URL)
	}
	clone.Header = r.Header.Clone()
	clone.Body = bytes.Clone(r.Body)
	return &clone
}
