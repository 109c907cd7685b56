package loop

import (
	"time"
)

// longestPause is for a run that was slow for another reason, such as a frozen server.
const longestPause = 10 * time.Second

// Pace keeps a chore whose cost can grow to a tenth of the time.
type Pace struct {
	// Least is the shortest pause between two runs.
	Least time.Duration

	// Next is when the pause ends.
	Next time.Time
}

// Due reports whether the pause has ended.
func (p *Pace) Due() bool { return !time.Now().Before(p.Next) }

// Run does the chore, and begins a pause.
func (p *Pace) Run(chore func() error) error {
	started := time.Now()
	err := chore()
	pause := p.Least
	// After an outage, whose failures are slow too, the chore is needed at once.
	if err == nil {
		pause = max(pause, min(9*time.Since(started), longestPause))
	}
	p.Next = time.Now().Add(pause)
	return err
}
