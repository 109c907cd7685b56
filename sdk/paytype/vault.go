package paytype

import "context"

// TokenVault keeps access tokens for all of an installation's processes, because
// at some aggregators a login cancels the one before. It sees only what the
// adapter has encrypted.
type TokenVault interface {
	// Update calls change with what is stored under name, or nil, and stores the
	// result unless that is nil. Calls for one name take turns, across processes,
	// so change may log in.
	Update(ctx context.Context, name string, change func(ctx context.Context, sealed []byte) ([]byte, error)) error
}

type vaultKey struct{}

// WithTokenVault returns a context that carries vault. The SDK passes such a
// context to every call that may reach an aggregator.
func WithTokenVault(ctx context.Context, vault TokenVault) context.Context {
	return context.WithValue(ctx, vaultKey{}, vault)
}

// TokenVaultFrom returns ctx's vault, or nil.
func TokenVaultFrom(ctx context.Context) TokenVault {
	vault, _ := ctx.Value(vaultKey{}).(TokenVault)
	return vault
}
