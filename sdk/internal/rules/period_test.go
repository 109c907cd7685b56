package rules

import (
	"testing"
	"time"
)

func hours(since, until time.Duration) Period {
	return Period{Since: noon.Add(since * time.Hour), Until: noon.Add(until * time.Hour)}
}

func TestPeriods(t *testing.T) {
	check(t, []row[bool]{
		{"has its start", hours(0, 1).Has(noon), true},
		{"lacks its end", hours(-1, 0).Has(noon), false},
		{"neighbours share nothing", hours(0, 1).Within(hours(1, 2)).Empty(), true},
		{"covered by pieces in any order", Coverage{hours(2, 4), hours(0, 2)}.Covers(hours(1, 4)), true},
		{"not covered over a gap", Coverage{hours(0, 1), hours(2, 4)}.Covers(hours(0, 4)), false},
	})
	days := WholeDays(noon, noon.Add(11*time.Hour), time.FixedZone("Douala", 3600))
	check(t, []row[Period]{
		{"an overlap", hours(0, 3).Within(hours(1, 2)), hours(1, 2)},
		{"a span", Coverage{hours(2, 4), hours(0, 1)}.Span(), hours(0, 4)},
		{"days are the zone's", Period{Since: days.Since.UTC(), Until: days.Until.UTC()}, hours(-13, 35)},
	})
}

func TestAMovementThatTheProviderDoesNotList(t *testing.T) {
	absent := func(age, readBefore time.Duration) Absence {
		return Absent(hours(0, 0), Coverage{{Since: noon.Add(-readBefore), Until: noon.Add(time.Hour)}}, noon.Add(age))
	}
	check(t, []row[Absence]{
		{"may still come for an hour", absent(time.Hour-1, time.Hour), AbsentForNow},
		{"is a case after that", absent(time.Hour, 5*time.Minute), AbsentForGood},
		{"unless within five minutes of what was not read", absent(time.Hour, 5*time.Minute-1), AbsentAtEdge},
	})
}
