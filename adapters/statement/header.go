package statement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// maxPreamble is how far down a sheet its header is looked for.
const maxPreamble = 200

// matcher is a layout with its headers and words folded.
type matcher struct {
	layout.Layout
	wanted   []wantedColumn
	types    map[string]layout.Type
	statuses map[string]paytype.Status
}

type wantedColumn struct {
	field        field
	header, name string
	prefix       bool
	occurrence   int // from 1, or 0 if there must be only one
}

func newMatcher(l layout.Layout) *matcher {
	m := &matcher{Layout: l, types: foldKeys(l.Types), statuses: foldKeys(l.Statuses)}
	for f, c := range columnsOf(&l.Columns) {
		if *c.header == "" {
			continue
		}
		w := wantedColumn{field: field(f), header: *c.header}
		name := w.header
		if i := strings.LastIndex(name, "#"); i > 0 {
			if n, err := strconv.Atoi(name[i+1:]); err == nil && n > 0 {
				name, w.occurrence = name[:i], n
			}
		}
		w.name, w.prefix = fold(name), strings.HasSuffix(name, "*")
		m.wanted = append(m.wanted, w)
	}
	return m
}

func foldKeys[Meaning any](meanings map[string]Meaning) map[string]Meaning {
	folded := make(map[string]Meaning, len(meanings))
	for word, meaning := range meanings {
		folded[fold(word)] = meaning
	}
	return folded
}

// places returns the columns that fit, given a row's folded cells.
func (w wantedColumn) places(names []string) []int {
	var places []int
	for i, name := range names {
		if name == w.name || w.prefix && strings.HasPrefix(name, w.name) {
			places = append(places, i)
		}
	}
	if w.occurrence > 0 {
		return places[min(w.occurrence-1, len(places)):min(w.occurrence, len(places))]
	}
	return places
}

// header is a layout as one row of a file places it.
type header struct {
	*matcher
	sheet string
	width int

	// titles are the headers as the file writes them, and empty for absent fields.
	titles [fieldCount]string
	places [fieldCount]int
}

func (h *header) has(f field) bool { return h.titles[f] != "" }

func (h *header) cell(r *record, f field) cell {
	if !h.has(f) || h.places[f] >= len(r.cells) {
		return cell{}
	}
	return r.cells[h.places[f]]
}

// findHeader returns the table's first header, or nil.
func findHeader(t table, layouts []*matcher, nearest *nearMiss) (*header, error) {
	for r, err := range t {
		if err != nil {
			return nil, err
		}
		if r.number <= maxPreamble {
			if h, err := asHeader(r, layouts, nearest); h != nil || err != nil {
				return h, err
			}
		} else if r.delimited {
			break
		}
	}
	return nil, nil
}

// asHeader returns nil if the row is no layout's header.
func asHeader(r *record, layouts []*matcher, nearest *nearMiss) (*header, error) {
	names := make([]string, len(r.cells))
	for i, c := range r.cells {
		names[i] = fold(c.text)
	}
	var fitting []*matcher
	for _, m := range layouts {
		var missing []string
		for _, w := range m.wanted {
			if len(w.places(names)) == 0 {
				missing = append(missing, w.header)
			}
		}
		if found := len(m.wanted) - len(missing); len(missing) == 0 {
			fitting = append(fitting, m)
		} else if found > nearest.found && found >= len(missing) {
			*nearest = nearMiss{found, r.fault("", fmt.Errorf("this looks like the header of layout %s, but lacks %q: export the statement again, or name its columns with --columns",
				m.Name, slices.Compact(missing)))}
		}
	}
	if len(fitting) == 0 {
		return nil, nil
	}
	best := slices.MaxFunc(fitting, func(a, b *matcher) int { return len(a.wanted) - len(b.wanted) })
	for _, m := range fitting {
		if len(m.wanted) == len(best.wanted) && m.Name != best.Name {
			return nil, r.fault("", fmt.Errorf("the header fits both layout %s and layout %s: name its columns with --columns", best.Name, m.Name))
		}
	}
	h := &header{matcher: best, sheet: r.sheet, width: len(r.cells)}
	for _, w := range best.wanted {
		places := w.places(names)
		if len(places) > 1 {
			return nil, r.fault(w.header, fmt.Errorf("%d columns have this header: rename the others, or choose one in --columns, as in %q", len(places), w.header+"#1"))
		}
		h.places[w.field], h.titles[w.field] = places[0], r.cells[places[0]].text
	}
	return h, nil
}

// nearMiss is the row that came closest to being a header.
type nearMiss struct {
	found int
	fault *Error
}

func (n nearMiss) err(layouts []*matcher) error {
	if n.fault != nil {
		return n.fault
	}
	var names []string
	for _, m := range layouts {
		names = append(names, m.Name)
	}
	return fmt.Errorf("none of the first %d rows is the header of a known layout (%s): name the file's columns with --columns", maxPreamble, strings.Join(names, ", "))
}
