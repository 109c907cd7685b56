package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

type report struct {
	machine  machine
	sections []section
}

type section struct {
	Title string `json:"title"`

	// Sides names the two things that its figures compare, if they do.
	Sides   []string `json:"sides,omitempty"`
	Figures []figure `json:"figures"`
}

type figure struct {
	Name    string   `json:"name"`
	Meaning string   `json:"meaning"`
	Sides   []number `json:"sides,omitempty"`
	Value   number   `json:"value"`
	Target  *target  `json:"target,omitempty"`
}

type target struct {
	Bound string  `json:"bound"`
	Value float64 `json:"value"`
	Met   bool    `json:"met"`
}

// number is NaN or infinite where it could not be measured.
type number float64

func (n number) measured() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

func (n number) MarshalJSON() ([]byte, error) {
	if !n.measured() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

func (n number) String() string {
	switch value := float64(n); {
	case !n.measured():
		return "not measured"
	case value >= 1000 || value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
}

func single(name, meaning string, value float64) figure {
	return figure{Name: name, Meaning: meaning, Value: number(value)}
}

func ratio(name, meaning string, a, b float64) figure {
	return figure{Name: name, Meaning: meaning, Sides: []number{number(a), number(b)}, Value: number(a / b)}
}

func difference(name, meaning string, a, b float64) figure {
	return figure{Name: name, Meaning: meaning, Sides: []number{number(a), number(b)}, Value: number(a - b)}
}

func (f figure) atLeast(least float64) figure {
	f.Target = &target{"at least", least, f.Value.measured() && float64(f.Value) >= least}
	return f
}

func (f figure) atMost(most float64) figure {
	f.Target = &target{"at most", most, f.Value.measured() && float64(f.Value) <= most}
	return f
}

// writeJSON puts each figure's value at the top, under its name, and the rest
// under "machine" and "sections".
func (r report) writeJSON(w io.Writer) error {
	object := map[string]any{"machine": r.machine, "sections": r.sections}
	for _, s := range r.sections {
		for _, f := range s.Figures {
			object[f.Name] = f.Value
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object)
}

func (r report) writeTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, s := range r.sections {
		fmt.Fprintf(table, "\n%s\n", s.Title)
		if len(s.Sides) > 0 {
			fmt.Fprintf(table, "\t\t\t%s\tresult\ttarget\t\n", strings.Join(s.Sides, "\t"))
		}
		for _, f := range s.Figures {
			fmt.Fprintf(table, "\t%s\t%s\t", f.Name, f.Meaning)
			for _, side := range f.Sides {
				fmt.Fprintf(table, "%s\t", side)
			}
			if len(f.Sides) == 0 {
				fmt.Fprint(table, strings.Repeat("\t", len(s.Sides)))
			}
			fmt.Fprintf(table, "%s\t%s\n", f.Value, f.verdict())
		}
	}
	fmt.Fprintf(table, "\n%s\n", r.machine)
	return table.Flush()
}

// verdict fills two cells.
func (f figure) verdict() string {
	if f.Target == nil {
		return "\t"
	}
	word := "MISSED"
	if f.Target.Met {
		word = "met"
	} else if !f.Value.measured() {
		word = ""
	}
	return fmt.Sprintf("%s %v\t%s", f.Target.Bound, f.Target.Value, word)
}
