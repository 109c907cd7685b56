package rules

import "time"

const (
	// RefusalMemory is how long refused webhooks count.
	RefusalMemory = 24 * time.Hour

	// ShortestRun is the fewest refusals in a row that can mean a wrong secret.
	ShortestRun = 5

	longRun = 20
	silence = 15 * time.Minute
)

// RefusalRun is an account's webhooks that were not authentic, since its last one that was.
type RefusalRun struct {
	Refused int

	// PreviousRun is the length of the latest run that an authentic webhook ended.
	PreviousRun int

	// LastAuthenticAt is zero if there was none lately.
	LastAuthenticAt time.Time
}

// WrongSecret tells a wrong secret, which lets nothing through, from a stranger's
// forgeries, between which the provider's webhooks still come.
func (r RefusalRun) WrongSecret(now time.Time) bool {
	if now.Sub(r.LastAuthenticAt) >= silence {
		return r.Refused >= ShortestRun
	}
	return r.Refused >= longRun && r.Refused > 2*r.PreviousRun
}
