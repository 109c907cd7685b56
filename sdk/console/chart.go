package console

import (
	"fmt"

	"github.com/payonce/payonce/sdk"
)

// chart is a bar for each day. It is laid out in percentages, so it fits any width.
type chart struct {
	Summary string

	// Scale and Dates label the axes: from the top, and from the left.
	Scale, Dates []string

	Bars []bar
}

// bar is a day's payments, with those that polling found at its top.
type bar struct {
	Title                             string
	X, Y, Width, Height, PolledHeight string
}

const barFill = 0.64

func (l locale) chart(account sdk.AccountStats) chart {
	days := account.Days
	busiest := days[0]
	for _, day := range days {
		if day.Payments > busiest.Payments {
			busiest = day
		}
	}
	top := axisTop(busiest.Payments)
	c := chart{
		Summary: l.say("chart.summary", account.Account, l.day(busiest.Day), l.count("payments", busiest.Payments)),
		Scale:   []string{l.number(top), l.number(top / 2), "0"},
		Dates:   []string{l.day(days[0].Day), l.day(days[len(days)/2].Day), l.day(days[len(days)-1].Day)},
	}
	slot := 1 / float64(len(days))
	for i, day := range days {
		height := float64(day.Payments) / float64(top)
		c.Bars = append(c.Bars, bar{
			Title: l.say("chart.bar", l.day(day.Day), l.count("payments", day.Payments), l.number(day.Polled)),
			X:     percent(slot * (float64(i) + (1-barFill)/2)), Width: percent(slot * barFill),
			Y: percent(1 - height), Height: percent(height), PolledHeight: percent(float64(day.Polled) / float64(top)),
		})
	}
	return c
}

// axisTop returns a round, even number that is at least n.
func axisTop(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 8, 10} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
