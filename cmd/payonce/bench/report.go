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
	sections []Section
}

// Section is one table of a report.
type Section struct {
	Title string `json:"title"`

	// Sides names the two things that its figures compare, if they do.
	Sides   []string `json:"sides,omitempty"`
	Figures []Figure `json:"figures"`
}

// Figure is one row of a table, and one name in the JSON.
type Figure struct {
	Name    string   `json:"name"`
	Meaning string   `json:"meaning"`
	Sides   []Number `json:"sides,omitempty"`
	Value   Number   `json:"value"`
	Target  *target  `json:"target,omitempty"`
}

type target struct {
	Bound string  `json:"bound"`
	Value float64 `json:"value"`
	Met   bool    `json:"met"`
}

// Number is NaN or infinite where it could not be measured.
type Number float64

func (n Number) measured() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON writes null for what was not measured.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.measured() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

func (n Number) String() string {
	switch value := float64(n); {
	case !n.measured():
		return "not measured"
	case value >= 1000 || value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
}

// Single is a figure that compares nothing.
func Single(name, meaning string, value float64) Figure {
	return Figure{Name: name, Meaning: meaning, Value: Number(value)}
}

// Ratio is a over b.
func Ratio(name, meaning string, a, b float64) Figure {
	return Figure{Name: name, Meaning: meaning, Sides: []Number{Number(a), Number(b)}, Value: Number(a / b)}
}

// AtLeast gives the figure a target.
func (f Figure) AtLeast(least float64) Figure {
	f.Target = &target{"at least", least, f.Value.measured() && float64(f.Value) >= least}
	return f
}

// AtMost gives the figure a target.
func (f Figure) AtMost(most float64) Figure {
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
func (f Figure) verdict() string {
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
