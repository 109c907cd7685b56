package simulator

import (
	"crypto/rand"
	"time"
)

// Backend is the ledger as a [Protocol]'s status API sees it, through the
// current [Faults].
type Backend struct{ sim *Simulator }

// Credentials returns the merchant's keys.
func (b *Backend) Credentials() Credentials { return b.sim.credentials }

// Now reads the simulator's clock.
func (b *Backend) Now() time.Time { return b.sim.now() }

// Accepts reports whether a key that was sent is the right one, and keys are
// not being refused.
func (b *Backend) Accepts(got, want string) bool {
	return got == want && !b.sim.currentFaults().RefuseCredentials
}

// Find returns the payment with this transaction id.
func (b *Backend) Find(id string) (Payment, bool) {
	now := b.Now()
	b.sim.mu.RLock()
	defer b.sim.mu.RUnlock()
	r := b.sim.byID[id]
	if r == nil {
		return Payment{}, false
	}
	return r.seenThrough(b.sim.faults, now), true
}

// FindByReference returns an order's payments, oldest first.
func (b *Backend) FindByReference(reference string) []Payment {
	return b.findAll(b.sim.byReference, reference)
}

// FindByAttempt returns the payments with this [Order.AttemptID], oldest first.
func (b *Backend) FindByAttempt(id string) []Payment { return b.findAll(b.sim.byAttempt, id) }

func (b *Backend) findAll(index map[string][]*record, key string) []Payment {
	now := b.Now()
	b.sim.mu.RLock()
	defer b.sim.mu.RUnlock()
	var payments []Payment
	for _, r := range index[key] {
		payments = append(payments, r.seenThrough(b.sim.faults, now))
	}
	return payments
}

func (r *record) seenThrough(faults Faults, now time.Time) Payment {
	payment := r.snapshot()
	if faults.UnknownStatus {
		payment.Status = StatusUnknown
	} else if faults.Lag > 0 && r.previous != "" && now.Before(r.SettledAt.Add(faults.Lag)) {
		payment.Status = r.previous
	}
	return payment
}

// IssueToken returns a new access token, which expires on the simulator's clock.
func (b *Backend) IssueToken(lifetime time.Duration) string {
	token, expiry := rand.Text(), b.Now().Add(lifetime)
	b.sim.mu.Lock()
	defer b.sim.mu.Unlock()
	b.sim.accessTokens[token] = expiry
	return token
}

// RevokeTokens cancels the tokens issued so far, as some logins do.
func (b *Backend) RevokeTokens() { b.sim.RevokeTokens() }

// CheckToken reports whether an access token is valid and, if not, whether that
// is because it expired.
func (b *Backend) CheckToken(token string) (valid, expired bool) {
	now := b.Now()
	b.sim.mu.RLock()
	defer b.sim.mu.RUnlock()
	expiry, issued := b.sim.accessTokens[token]
	if !issued || b.sim.faults.RefuseCredentials {
		return false, false
	}
	return now.Before(expiry), !now.Before(expiry)
}
