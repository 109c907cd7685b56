package accounts

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/text"
)

const (
	// An account's failure is reported once in failureInterval, and so are at most
	// mostFailures accounts: while a source is down, any name that is sent fails.
	failureInterval = 30 * time.Second
	mostFailures    = 100

	failureTimeout = time.Second
)

// failures are the names and keys that this process has reported, and when.
type failures struct {
	mu       sync.Mutex
	reported map[string]time.Time
}

func (f *failures) admit(account string, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at, found := f.reported[account]; found {
		if now.Sub(at) < failureInterval {
			return false
		}
	} else if len(f.reported) >= mostFailures {
		maps.DeleteFunc(f.reported, func(_ string, at time.Time) bool { return now.Sub(at) >= failureInterval })
		if len(f.reported) >= mostFailures {
			return false
		}
	}
	f.reported[account] = now
	return true
}

// end reports whether the account had failed.
func (f *failures) end(account string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, failed := f.reported[account]
	delete(f.reported, account)
	return failed
}

// reportFailure tells the log and, through the database, the installation's health.
func (b *Book) reportFailure(ctx context.Context, account string, cause error) {
	if !b.failures.admit(account, b.Now()) {
		return
	}
	detail := text.Clean(cause.Error(), text.MaxDetailLength)
	b.Logger.Error("cannot load an account", "account", account, "error", detail)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), failureTimeout)
	defer cancel()
	_ = b.Pool.NoteAccountFailure(ctx, account, detail) // the log has it, and the next failure tries again
}

func (b *Book) reportSuccess(ctx context.Context, wanted string, account Account) {
	if b.failures.end(wanted) {
		_ = b.Pool.ClearAccountFailures(ctx, store.Account{Key: account.Key, Name: account.Name}) // it lapses anyway
	}
}
