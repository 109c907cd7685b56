package clock

import "time"

// Midnight returns the first instant, in a zone, of the day that is some days after
// date's. It reads date's day as it stands, in date's own zone.
func Midnight(date time.Time, daysLater int, zone *time.Location) time.Time {
	year, month, day := date.Date()
	noon := time.Date(year, month, day+daysLater, 12, 0, 0, 0, zone)
	start := time.Date(year, month, day+daysLater, 0, 0, 0, 0, zone)
	// Some zones move their clocks at midnight, which then is missing or comes twice.
	changed, _ := noon.ZoneBounds()
	if start.Day() != noon.Day() {
		return changed
	}
	if before := start.Add(-time.Second); before.Day() == noon.Day() {
		hour, minute, second := before.Clock()
		return start.Add(-time.Duration(3600*hour+60*minute+second+1) * time.Second)
	}
	return start
}
