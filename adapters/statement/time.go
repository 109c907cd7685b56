package statement

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// The forms of a date. Each captures its three parts.
var (
	yearFirstDate  = regexp.MustCompile(`^([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:$|[T ,])`)
	yearLastDate   = regexp.MustCompile(`^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})(?:$|[ ,])`)
	monthNameDate  = regexp.MustCompile(`^(\pL+)\.? +([0-9]{1,2}),? +([0-9]{4})(?:$|[ ,])`)
	dayAndNameDate = regexp.MustCompile(`^([0-9]{1,2})[- ]+(\pL+)\.?[- ]+([0-9]{4}|[0-9]{2})(?:$|[ ,])`)

	// serialDate counts days, as a spreadsheet does. It spans 1982 to 2091.
	serialDate  = regexp.MustCompile(`^[3-6][0-9]{4}(?:[.,][0-9]+)?$`)
	serialClock = regexp.MustCompile(`^0(?:[.,][0-9]+)?$`)

	writtenClock = regexp.MustCompile(`^(?i)([0-9]{1,2})[:h]([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,9}))?)? *([AP]M)? *(?:(Z|UTC|GMT)? ?(?:([+-])([01]?[0-9]):?([0-5][0-9])?)?)$`)
)

func looksLikeDate(text string) bool {
	text = plainSpaces(text)
	return yearFirstDate.MatchString(text) || yearLastDate.MatchString(text) || serialDate.MatchString(text) ||
		monthNameDate.MatchString(text) || dayAndNameDate.MatchString(text)
}

func plainSpaces(text string) string { return strings.Map(plainMark, text) }

func (p *pass) time() (time.Time, error) {
	text, at := plainSpaces(p.cell(fieldTime).text), p.place(fieldTime)
	if text == "" {
		return time.Time{}, at.fault(errors.New("the date is missing"))
	}
	order := p.options.DateOrder
	if order == "" && (p.header.DayFirst || p.record.dayFirst) {
		order = DayFirst
	}
	day, rest, err := p.dates.read(text, order, at)
	if err != nil {
		return time.Time{}, at.fault(err)
	}
	if clock := p.cell(fieldClock).text; clock != "" {
		day, rest, at = day.Truncate(secondsPerDay*time.Second), plainSpaces(clock), p.place(fieldClock)
	}
	sinceMidnight, zone, ok := readClock(rest)
	if !ok {
		return time.Time{}, at.fault(fmt.Errorf("%.40q is not a time of day, such as 09:30:00", rest))
	}
	t := day.Add(sinceMidnight)
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), cmp.Or(zone, p.options.Location)).UTC(), nil
}

// dateReader reads a file's dates. One day over 12 shows that they are all day-first.
type dateReader struct {
	unsettled error
	dayFirst  bool
}

// read returns the date, as if in UTC, and the text after it.
func (d *dateReader) read(text string, order DateOrder, at place) (time.Time, string, error) {
	var year, month, day int
	var parts []string
	if parts = yearFirstDate.FindStringSubmatch(text); parts != nil {
		year, month, day = integer(parts[1]), integer(parts[2]), integer(parts[3])
	} else if parts = monthNameDate.FindStringSubmatch(text); parts != nil {
		year, month, day = integer(parts[3]), monthNamed(parts[1]), integer(parts[2])
	} else if parts = dayAndNameDate.FindStringSubmatch(text); parts != nil {
		year, month, day = integer(parts[3]), monthNamed(parts[2]), integer(parts[1])
	} else if parts = yearLastDate.FindStringSubmatch(text); parts != nil {
		year, month, day = integer(parts[3]), integer(parts[2]), integer(parts[1])
		if order == MonthFirst {
			month, day = day, month
		}
		switch {
		case month > 12 && day <= 12:
			return time.Time{}, "", fmt.Errorf("%.40q has no month %d when read %s: give the file's order with --dates, %s or %s", text, month, cmp.Or(order, DayFirst), DayFirst, MonthFirst)
		case day > 12:
			d.dayFirst = true
		case order == "" && day != month && d.unsettled == nil:
			d.unsettled = at.fault(fmt.Errorf("%.40q may have the day or the month first, and no other date tells: say which with --dates, %s or %s", text, DayFirst, MonthFirst))
		}
	} else if serialDate.MatchString(text) {
		epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
		if at.record.from1904 {
			epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
		}
		return epoch.Add(serialDays(text)), "", nil
	} else {
		return time.Time{}, "", errNotDate(text)
	}
	if year < 100 {
		year += 2000
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if date.Day() != day || int(date.Month()) != month {
		return time.Time{}, "", errNotDate(text)
	}
	return date, strings.TrimLeft(text[len(parts[0]):], " à"), nil
}

func (d *dateReader) doubt() error {
	if d.dayFirst {
		return nil
	}
	return d.unsettled
}

// readClock returns the time since midnight, and the zone if the text names one.
func readClock(text string) (time.Duration, *time.Location, bool) {
	if text == "" {
		return 0, nil, true
	}
	parts := writtenClock.FindStringSubmatch(text)
	if parts == nil {
		return serialDays(text), nil, serialClock.MatchString(text)
	}
	hour, minute, second := integer(parts[1]), integer(parts[2]), integer(parts[3])
	nanoseconds := integer((parts[4] + "000000000")[:9])
	half := strings.ToUpper(parts[5])
	valid := hour < 24 && minute < 60 && second < 60 && (half == "" || hour <= 12)
	if half != "" {
		hour %= 12
	}
	if half == "PM" {
		hour += 12
	}
	var zone *time.Location
	if offset := integer(parts[8])*3600 + integer(parts[9])*60; parts[7] == "-" {
		zone = time.FixedZone("", -offset)
	} else if parts[6] != "" || parts[7] != "" {
		zone = time.FixedZone("", offset)
	}
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanoseconds), zone, valid
}

// serialDays rounds to the second, as a fraction of a day is seldom exact.
func serialDays(text string) time.Duration {
	days, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return time.Duration(math.Round(days*secondsPerDay)) * time.Second
}

var monthNames = [...][2]string{
	{"january", "janvier"}, {"february", "fevrier"}, {"march", "mars"}, {"april", "avril"}, {"may", "mai"}, {"june", "juin"},
	{"july", "juillet"}, {"august", "aout"}, {"september", "septembre"}, {"october", "octobre"}, {"november", "novembre"}, {"december", "decembre"},
}

// monthNamed returns the one month whose English or French name begins so, or 0.
func monthNamed(name string) int {
	name = fold(name)
	month := 0
	for i, names := range monthNames {
		if strings.HasPrefix(names[0], name) || strings.HasPrefix(names[1], name) {
			if month != 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

// integer reads digits that a pattern has matched. None are zero.
func integer(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func errNotDate(text string) error {
	return fmt.Errorf("%.40q is not a date, such as 2026-01-15 09:30:00 or 15/01/2026 09:30", text)
}
