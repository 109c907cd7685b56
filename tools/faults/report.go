//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/tools/faults/checker"
)

func printReport(out io.Writer, s *schedule, r checker.Report, took time.Duration) {
	line := func(name string, count int) { fmt.Fprintf(out, "  %-36s %7d\n", name, count) }

	fmt.Fprintln(out, "\nFaults that took effect")
	for i, kind := range kinds {
		line(kind.name, int(s.counts[i].Load()))
	}
	line("in all", s.struck())

	fmt.Fprintln(out, "Payments")
	line("paid", r.Paid)
	line("paid as a part of an order", r.Parts)
	line("credited", r.Credited)
	line("credited through polling", r.Polled)
	for _, why := range slices.Sorted(maps.Keys(r.Waiting)) {
		line("waiting: "+why, r.Waiting[why])
	}
	line("webhooks answered 200", r.Acknowledged)
	line("refunds", r.Refunds)
	line("erased by a restore", r.Undone)
	line("differences in the books", r.Differences)
	line("task runs", r.TaskRuns)

	fmt.Fprintln(out, "Violations")
	for _, f := range r.Findings {
		line(f.Rule, f.Count)
		for _, example := range f.Examples {
			fmt.Fprintf(out, "      %q\n", example)
		}
	}
	fmt.Fprintln(out, "Took", took.Round(time.Second))
}
