package rules

import (
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Period runs from Since to just before Until.
type Period struct{ Since, Until time.Time }

// Widened returns the period with a margin at each end.
func (p Period) Widened(margin time.Duration) Period {
	return Period{p.Since.Add(-margin), p.Until.Add(margin)}
}

// Within returns the part of p that is in another period. It may be empty.
func (p Period) Within(other Period) Period {
	if other.Since.After(p.Since) {
		p.Since = other.Since
	}
	if other.Until.Before(p.Until) {
		p.Until = other.Until
	}
	return p
}

// Empty reports whether the period has no moment.
func (p Period) Empty() bool { return !p.Since.Before(p.Until) }

// Has reports whether a moment is in the period.
func (p Period) Has(t time.Time) bool { return !t.Before(p.Since) && t.Before(p.Until) }

// WholeDays returns the days, in a zone, of two moments and those between.
func WholeDays(first, last time.Time, zone *time.Location) Period {
	start := func(t time.Time, days int) time.Time {
		year, month, day := t.In(zone).Date()
		return time.Date(year, month, day+days, 0, 0, 0, 0, zone)
	}
	return Period{start(first, 0), start(last, 1)}
}

// Coverage is the periods for which the provider's side is known.
type Coverage []Period

// Covers reports whether every moment of p is known.
func (c Coverage) Covers(p Period) bool {
	for _, known := range slices.SortedFunc(slices.Values(c), func(a, b Period) int { return a.Since.Compare(b.Since) }) {
		if !known.Since.After(p.Since) && known.Until.After(p.Since) {
			p.Since = known.Until
		}
	}
	return p.Empty()
}

// Unchecked returns the days of p that are not wholly known. They begin in the location of its start.
func (c Coverage) Unchecked(p Period) (runs []paytype.DayRange) {
	zone, running := p.Since.Location(), false
	year, month, first := p.Since.Date()
	for i := first; ; i++ {
		noon := time.Date(year, month, i, 12, 0, 0, 0, zone)
		day := WholeDays(noon, noon, zone)
		switch {
		case !day.Since.Before(p.Until):
			return runs
		case c.Covers(day.Within(p)):
			running = false
		case running:
			runs[len(runs)-1].Last = day.Since
		default:
			runs, running = append(runs, paytype.DayRange{First: day.Since, Last: day.Since}), true
		}
	}
}

// Absence is what it means that the provider lists no row for a movement of ours.
type Absence int

// The meanings.
const (
	AbsentForNow  Absence = iota // the provider may still list it
	AbsentAtEdge                 // it may be on a day that was not read
	AbsentForGood                // a case
)

// Absent judges a movement of ours that has no row, and happened at some moment of a period.
func Absent(happened Period, known Coverage, now time.Time) Absence {
	switch {
	case now.Sub(happened.Until) < LedgerLag:
		return AbsentForNow
	case !known.Covers(happened.Widened(ClockGap)):
		return AbsentAtEdge
	default:
		return AbsentForGood
	}
}

// Span runs from the first moment that is known to the last.
func (c Coverage) Span() Period {
	if len(c) == 0 {
		return Period{}
	}
	return Period{
		Since: slices.MinFunc(c, func(a, b Period) int { return a.Since.Compare(b.Since) }).Since,
		Until: slices.MaxFunc(c, func(a, b Period) int { return a.Until.Compare(b.Until) }).Until,
	}
}
