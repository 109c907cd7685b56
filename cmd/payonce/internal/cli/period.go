package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/clock"
)

// dayFlag is a calendar day. It becomes a time only once --time-zone is known.
type dayFlag struct{ date time.Time }

func (d *dayFlag) Set(value string) (err error) {
	if d.date, err = time.Parse(time.DateOnly, value); err != nil {
		return errors.New("write a day of the calendar as YYYY-MM-DD")
	}
	return nil
}

func (d *dayFlag) String() string {
	if d.date.IsZero() {
		return ""
	}
	return d.date.Format(time.DateOnly)
}

func (d *dayFlag) Type() string { return "day" }

// midnight returns the start of the day that is some days later, or the zero
// time if the flag was not given.
func (d *dayFlag) midnight(daysLater int, zone *time.Location) time.Time {
	if d.date.IsZero() {
		return time.Time{}
	}
	return clock.Midnight(d.date, daysLater, zone)
}

// period is a range of whole days that includes both ends.
type period struct{ from, to dayFlag }

func (p *period) addFlags(command *cobra.Command) {
	command.Flags().Var(&p.from, "from", "first day, included, as YYYY-MM-DD in --time-zone")
	command.Flags().Var(&p.to, "to", "last day, included")
}

// bounds returns the first instant, and the first one after the period.
func (p *period) bounds(zone *time.Location) (from, until time.Time, err error) {
	from, until = p.from.midnight(0, zone), p.to.midnight(1, zone)
	if !until.IsZero() && !from.Before(until) {
		err = fail(exitUsage, "--from %s is after --to %s", &p.from, &p.to)
	}
	return from, until, err
}
