package adapters_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// installation is a vault, and a provider that numbers its tokens.
type installation struct {
	logins atomic.Int64

	mu                sync.Mutex
	rows              map[string][]byte
	readErr, writeErr error
}

func (i *installation) Update(ctx context.Context, name string, change func(context.Context, []byte) ([]byte, error)) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.readErr != nil {
		return i.readErr
	}
	sealed, err := change(ctx, i.rows[name])
	if err = errors.Join(err, i.writeErr); err == nil && sealed != nil {
		i.rows[name] = sealed
	}
	return err
}

var owner = adapters.TokenOwner{BaseURL: "https://api.example", ID: "client-1", Secret: "password-1"}

// process returns how one process gets a token, given the one that was refused.
func (i *installation) process(t *testing.T, owner adapters.TokenOwner) func(refused string) string {
	cache := adapters.NewSharedTokenCache(owner, func(context.Context) (adapters.Token, error) {
		return adapters.Token{Value: fmt.Sprint("token-", i.logins.Add(1)), Lifetime: time.Hour}, nil
	})
	return func(refused string) string {
		token, err := cache.Token(paytype.WithTokenVault(t.Context(), i), adapters.TokenRequest{Refused: refused})
		if err != nil {
			t.Error(err)
		}
		return token
	}
}

func newInstallation() *installation { return &installation{rows: map[string][]byte{}} }

func TestProcessesShareALoginAndItsRenewal(t *testing.T) {
	i := newInstallation()
	var processes []func(string) string
	for range 5 {
		processes = append(processes, i.process(t, owner))
	}
	for round, refused := range []string{"", "token-1", "token-2"} {
		tokens := make([]string, 20)
		var calls sync.WaitGroup
		for n := range tokens {
			calls.Go(func() { tokens[n] = processes[n%len(processes)](refused) })
		}
		calls.Wait()
		require.Equal(t, []string{fmt.Sprint("token-", round+1)}, slices.Compact(tokens))
	}
	require.EqualValues(t, 3, i.logins.Load())
}

func TestVaultRevealsNothingAndServesOnlyItsOwner(t *testing.T) {
	i := newInstallation()
	require.Equal(t, "token-1", i.process(t, owner)(""))
	require.Len(t, i.rows, 1)
	for name, sealed := range i.rows {
		require.NotRegexp(t, "token-1|client-1|password-1", name+string(sealed))
	}

	otherID, otherAPI, otherSecret := owner, owner, owner
	otherID.ID, otherAPI.BaseURL, otherSecret.Secret = "client-2", "https://sandbox.example", "password-2"
	require.Equal(t, "token-2", i.process(t, otherID)(""))
	require.Equal(t, "token-3", i.process(t, otherAPI)(""))
	require.Equal(t, "token-1", i.process(t, owner)(""))
	require.Equal(t, "token-4", i.process(t, otherSecret)(""))
}

func TestDamagedRowIsReplaced(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"cut short": func(sealed []byte) []byte { return sealed[:10] },
		"salt only": func(sealed []byte) []byte { return sealed[:32] },
		"altered":   func(sealed []byte) []byte { sealed[50] ^= 1; return sealed },
	} {
		i := newInstallation()
		i.process(t, owner)("")
		for row, sealed := range i.rows {
			i.rows[row] = damage(sealed)
		}
		require.Equal(t, "token-2", i.process(t, owner)(""), name)
		require.Equal(t, "token-2", i.process(t, owner)(""), name)
	}
}

func TestFailingVaultCostsOneLoginAndNoError(t *testing.T) {
	down := errors.New("the database is down")
	for _, i := range []*installation{{readErr: down}, {writeErr: down}} {
		process := i.process(t, owner)
		require.Equal(t, "token-1", process(""))
		require.Equal(t, "token-1", process(""))
	}
}

func TestTokenFromBeforeARestoreIsNotTakenBack(t *testing.T) {
	i := newInstallation()
	process := i.process(t, owner)
	require.Equal(t, "token-1", process(""))
	backup := maps.Clone(i.rows)
	require.Equal(t, "token-2", process("token-1"))

	i.rows = backup

	require.Equal(t, "token-3", process("token-2"))
}
