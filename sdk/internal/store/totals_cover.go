package store

import "time"

// piece is a run of stored totals of one span, which is added to a period or taken
// from it. Its times and its span are in seconds.
type piece struct {
	// period counts from 1. With 0, each total goes to the period that it lies in.
	period int64

	sign, span, from, until int64
}

// edge is part of a quarter of an hour that a bound cuts. It is read from the payments alone.
type edge struct{ from, until time.Time }

// mostLookups bounds accounts times pieces. Beyond it, most accounts have few
// payments, and reading all their quarters of an hour in one go costs less.
const mostLookups = 30_000

// cover says what to read for the filter's periods.
func (f TotalsFilter) cover() ([]piece, []edge) {
	var long, short []piece
	var edges []edge
	for i, until := range f.Bounds[1:] {
		from := f.Bounds[i]
		start, end := ceiling(from, quarter), floor(until, quarter)
		if start.After(end) {
			start, end = until, until
		}
		for _, e := range []edge{{from, start}, {end, until}} {
			if e.from.Before(e.until) {
				edges = append(edges, e)
			}
		}
		whole := piece{sign: 1, span: int64(quarter.Seconds()), from: start.Unix(), until: end.Unix()}
		if last := len(short) - 1; last >= 0 && short[last].until == whole.from {
			short[last].until = whole.until
		} else {
			short = append(short, whole)
		}
		whole.period = int64(i + 1)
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
	if p.from == p.until {
		return pieces
	}
	if p.from > p.until {
		p.from, p.until, p.sign = p.until, p.from, -p.sign
	}
	p.span = int64(spans[0].Seconds())
	nearest := func(t int64) int64 { return (t + p.span/2) / p.span * p.span }
	before, middle, after := p, p, p
	middle.from, middle.until = nearest(p.from), nearest(p.until)
	before.until, after.from = middle.from, middle.until
	if middle.from < middle.until {
		pieces = append(pieces, middle)
	}
	return after.split(before.split(pieces, spans[1:]), spans[1:])
}

// floor is [floorSQL], for times since 1970.
func floor(t time.Time, span time.Duration) time.Time {
	return time.Unix(t.Unix()-t.Unix()%int64(span.Seconds()), 0)
}

func ceiling(t time.Time, span time.Duration) time.Time {
	return floor(t.Add(span-time.Microsecond), span)
}
