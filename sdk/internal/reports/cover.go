package reports

import "time"

// piece is a run of stored totals of one span, which is added to an interval or
// taken from it. Its times and its span are in seconds.
type piece struct {
	// Place is the interval, counted from 1. With 0, each total goes to the one that it lies in.
	Place int `json:"place"`

	Sign  int   `json:"sign"`
	Span  int64 `json:"span"`
	Since int64 `json:"since"`
	Until int64 `json:"until"`
}

// edge is part of a period that a bound cuts. It is read from the rows alone.
type edge struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// mostLookups bounds accounts times pieces. Beyond it, most accounts have few
// payments, and reading all their periods in one go costs less.
const mostLookups = 30_000

// cover says what to read for the filter's intervals.
func cover(f Filter, spans []time.Duration) ([]piece, []edge) {
	period := spans[len(spans)-1]
	long, short, edges := []piece{}, []piece{}, []edge{}
	for i, until := range f.Bounds[1:] {
		since := f.Bounds[i]
		start, end := since.Add(period-time.Microsecond).Truncate(period), until.Truncate(period)
		if start.After(end) {
			start, end = until, until
		}
		for _, e := range []edge{{since.UTC(), start.UTC()}, {end.UTC(), until.UTC()}} {
			if e.Since.Before(e.Until) {
				edges = append(edges, e)
			}
		}
		whole := piece{Sign: 1, Span: seconds(period), Since: start.Unix(), Until: end.Unix()}
		if last := len(short) - 1; last >= 0 && short[last].Until == whole.Since {
			short[last].Until = whole.Until
		} else {
			short = append(short, whole)
		}
		whole.Place = i + 1
		long = whole.split(long, spans)
	}
	if len(f.Bounds) > 2 && len(f.AccountKeys)*len(long) > mostLookups {
		return short, edges
	}
	return long, edges
}

// split appends the same stretch in few totals. It takes the nearest whole spans and
// corrects both ends: a day at UTC+1 is a UTC day, plus one hour, less another.
func (p piece) split(pieces []piece, spans []time.Duration) []piece {
	if p.Since == p.Until {
		return pieces
	}
	if p.Since > p.Until {
		p.Since, p.Until, p.Sign = p.Until, p.Since, -p.Sign
	}
	p.Span = seconds(spans[0])
	nearest := func(t int64) int64 { return time.Unix(t, 0).Round(spans[0]).Unix() }
	before, middle, after := p, p, p
	middle.Since, middle.Until = nearest(p.Since), nearest(p.Until)
	before.Until, after.Since = middle.Since, middle.Until
	if middle.Since < middle.Until {
		pieces = append(pieces, middle)
	}
	return after.split(before.split(pieces, spans[1:]), spans[1:])
}
