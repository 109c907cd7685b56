package cli

import "time"

const progressInterval = time.Second

// progress reports on long work in whole lines, which suit a log as well as a
// terminal. Short work prints nothing.
type progress struct {
	stderr *printer
	last   time.Time
}

func (s *session) startProgress() *progress { return &progress{stderr: s.stderr, last: time.Now()} }

func (p *progress) report(format string, args ...any) {
	if time.Since(p.last) >= progressInterval {
		p.last = time.Now()
		p.stderr.line(format, args...)
	}
}
