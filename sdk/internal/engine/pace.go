package engine

import "time"

// pace keeps a chore whose cost can grow to a tenth of the time.
type pace struct {
	// least is the shortest pause between two runs.
	least time.Duration

	next time.Time
}

func (p *pace) due() bool { return !time.Now().Before(p.next) }

func (p *pace) run(chore func() error) error {
	started := time.Now()
	err := chore()
	pause := p.least
	// After an outage, whose failures are slow too, the chore is needed at once.
	if err == nil {
		pause = max(pause, min(9*time.Since(started), longestPause))
	}
	p.next = time.Now().Add(pause)
	return err
}

// longestPause is for a run that was slow for another reason, such as a frozen server.
const longestPause = 10 * time.Second
