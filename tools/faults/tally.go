//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/payonce/payonce/tools/faults/checker"
)

// outcome is a run, as a line of a tally.
type outcome struct {
	Seed      uint64        `json:"seed"`
	Merchants int           `json:"merchants"`
	Paid      int           `json:"paid"`
	Refunds   int           `json:"refunds"`
	Undone    int           `json:"undone"`
	Faults    int           `json:"faults"`
	Took      time.Duration `json:"took_ns"`

	// Broken counts the offenders of each rule that has any.
	Broken map[string]int `json:"broken,omitempty"`

	// Error is empty if the run passed.
	Error string `json:"error,omitempty"`
}

func (o *outcome) take(r checker.Report) {
	o.Paid, o.Refunds, o.Undone, o.Broken = r.Paid, r.Refunds, r.Undone, map[string]int{}
	for _, f := range r.Findings {
		if f.Count > 0 {
			o.Broken[f.Rule] = f.Count
		}
	}
}

// tally sums runs. With a path it outlasts the command, so that a long run can be resumed.
type tally struct {
	path string
	runs []outcome
}

func readTally(path string) (*tally, error) {
	t := &tally{path: path}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	for lines := json.NewDecoder(bytes.NewReader(text)); err == nil && lines.More(); {
		t.runs = append(t.runs, outcome{})
		err = lines.Decode(&t.runs[len(t.runs)-1])
	}
	if err != nil {
		return nil, fmt.Errorf("read the tally %s: %w", path, err)
	}
	return t, nil
}

func (t *tally) has(seed uint64) bool {
	return slices.ContainsFunc(t.runs, func(o outcome) bool { return o.Seed == seed })
}

func (t *tally) add(o outcome) error {
	if t.runs = append(t.runs, o); t.path == "" {
		return nil
	}
	file, err := os.OpenFile(t.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(o), file.Close())
}

// verdict fails for any run that did, so that running on cannot bury a failure.
func (t *tally) verdict() (err error) {
	for _, o := range t.runs {
		if o.Error != "" {
			err = errors.Join(err, fmt.Errorf("seed %d: %s", o.Seed, o.Error))
		}
	}
	return err
}

func (t *tally) print(out io.Writer) {
	const format = "%-8v %9v %9v %8v %7v %7v %5v %8v %12v %9v\n"
	line := func(name string, o outcome) {
		fmt.Fprintf(out, format, name, o.Merchants, o.Paid, o.Refunds, o.Undone, o.Faults,
			o.Broken["lost"], o.Broken["doubled"], o.Broken["unexplained"], o.Took.Round(time.Second))
	}
	fmt.Fprintf(out, "\n"+format, "Seed", "Merchants", "Paid", "Refunds", "Undone", "Faults", "Lost", "Doubled", "Unexplained", "Took")
	sum := outcome{Broken: map[string]int{}}
	for _, o := range t.runs {
		if o.Paid == 0 {
			fmt.Fprintf(out, "%-8v ended before its check\n", o.Seed)
			continue
		}
		line(fmt.Sprint(o.Seed), o)
		sum.Merchants, sum.Paid, sum.Refunds = max(sum.Merchants, o.Merchants), sum.Paid+o.Paid, sum.Refunds+o.Refunds
		sum.Undone, sum.Faults, sum.Took = sum.Undone+o.Undone, sum.Faults+o.Faults, sum.Took+o.Took
		for rule, count := range o.Broken {
			sum.Broken[rule] += count
		}
	}
	line("Sum", sum)
}
