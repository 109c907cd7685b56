package rules

import "time"

const (
	// RefusalMemory is how long refused webhooks count.
	RefusalMemory = 24 * time.Hour

	// shortestRun is the fewest refusals in a row that mean a wrong secret, with none proven.
	shortestRun = 5

	// LongRun is enough refusals in a row, whatever they say.
	LongRun = 20

	silence = 15 * time.Minute
)

// RefusalRun is an account's webhooks that were not authentic, since its last one that was.
type RefusalRun struct {
	Refused int

	// Of the latest LongRun of them, Named name a payment. Missed name one that
	// the account knows from elsewhere, and that no authentic webhook has named.
	// Proven are the missed ones whose payment the provider has since reported itself.
	Named, Missed, Proven int

	// PreviousRun is the length of the latest run that an authentic webhook ended.
	PreviousRun int

	// LastAuthenticAt is zero if there was none lately.
	LastAuthenticAt time.Time
}

// WrongSecret tells a wrong secret, which lets nothing through, from a stranger's
// forgeries, between which the provider's webhooks still come.
func (r RefusalRun) WrongSecret(now time.Time) bool {
	switch {
	case r.Proven > 0, r.Refused >= LongRun && r.Refused > 2*r.PreviousRun:
		return true
	case r.Refused < shortestRun || now.Sub(r.LastAuthenticAt) < silence:
		return false
	default:
		// A quiet account is often silent, and a stranger does not know its transaction ids.
		return r.Missed > 0 || (r.LastAuthenticAt.IsZero() && r.Named >= shortestRun)
	}
}
