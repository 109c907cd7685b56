package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const barWidth = 30

// screen redraws progress in place on a terminal, and elsewhere prints a line for
// each fifth of the way.
type screen struct {
	out      io.Writer
	terminal bool

	drawn  bool
	fifths int
}

var english = message.NewPrinter(language.English)

func newScreen(out *os.File) *screen {
	info, err := out.Stat()
	return &screen{out: out, terminal: err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"}
}

// say prints a line, with thousands separated.
func (s *screen) say(format string, args ...any) {
	fmt.Fprintln(s.out, english.Sprintf(format, args...))
}

func (s *screen) progress(f figures) {
	if !s.terminal {
		if fifths := 5 * (f.Webhooks + f.Issued + f.Sent) / (expected.Webhooks + expected.Issued + expected.Sent); fifths > s.fifths {
			s.fifths = fifths
			s.say("  %5d webhooks, %5d tickets issued, %5d sent", f.Webhooks, f.Issued, f.Sent)
		}
		return
	}
	if s.drawn {
		fmt.Fprint(s.out, "\x1b[4A")
	}
	s.drawn = true
	s.say("")
	s.bar("Webhooks", f.Webhooks, expected.Webhooks)
	s.bar("Issued", f.Issued, expected.Issued)
	s.bar("Sent", f.Sent, expected.Sent)
}

func (s *screen) bar(label string, done, total int) {
	filled := min(barWidth*done/total, barWidth)
	s.say("  %-9s %s%s %5d / %d\x1b[K", label, strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), done, total)
}

func (s *screen) report(f figures, slowest time.Duration) {
	s.say("")
	s.say("  Webhooks received   %9d", f.Webhooks)
	s.say("  Duplicates ignored  %9d", f.Duplicates)
	s.say("  Tickets issued      %9d", f.Issued)
	s.say("  Tickets sent        %9d", f.Sent)
	s.say("  Takings             %9d FCFA", f.Takings)
	s.say("  Slowest answer      %9d ms, as timed by the sender", slowest.Milliseconds())
	s.say("")
}
