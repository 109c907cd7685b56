package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// HideRow leaves the movement with this Number out of the ledger.
func (s *Simulator) HideRow(number int) error {
	return s.plant(number, func(e *entry) { e.hidden = true })
}

// ShowRow undoes [Simulator.HideRow] and [Simulator.EditRow]. The row comes back
// at its own time, behind the cursor of whoever has read on: it is a late row.
func (s *Simulator) ShowRow(number int) error {
	return s.plant(number, func(e *entry) { e.hidden, e.edited = false, nil })
}

// EditRow changes how the ledger lists the movement with this Number: its Gross,
// say, or its PaymentID to nothing. The true books and the status API stay as they
// are. edit must not call the simulator.
func (s *Simulator) EditRow(number int, edit func(row *Movement)) error {
	return s.plant(number, func(e *entry) {
		e.edited = new(*e.shown())
		edit(e.edited)
		e.edited.Number = number
	})
}

func (s *Simulator) plant(number int, change func(*entry)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number < 1 || number > len(s.books.entries) {
		return fmt.Errorf("simulator: movement %d: %w", number, paytype.ErrNotFound)
	}
	change(s.books.entries[number-1])
	s.books.unready = true
	return nil
}

func (e *entry) shown() *Movement { return cmp.Or(e.edited, &e.Movement) }

func compareEntries(a, b *entry) int {
	return cmp.Or(a.shown().At.Compare(b.shown().At), a.Number-b.Number)
}

// RowQuery asks for a page of the ledger, from From to just before Until.
type RowQuery struct {
	From, Until time.Time

	// After is the Number of the last row read, for paging by cursor.
	After int

	// Skip is how many rows to leave out, for paging by number.
	Skip int

	Limit int
}

// Rows returns a page of the ledger as it is listed now, and whether more follows.
// Its cost follows the page's size, not the ledger's.
func (b *Backend) Rows(q RowQuery) (rows []Movement, more bool) {
	s, now := b.sim, b.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	newestFirst := s.reads(NewestFirst)
	listed := s.books.between(q.From, q.Until, now)
	if q.After > 0 && q.After <= len(s.books.entries) {
		i, found := slices.BinarySearchFunc(listed, s.books.entries[q.After-1], compareEntries)
		switch {
		case newestFirst:
			listed = listed[:i]
		case found:
			listed = listed[i+1:]
		default:
			listed = listed[i:]
		}
	}
	for i := q.Skip; i < min(q.Skip+q.Limit, len(listed)); i++ {
		e := listed[i]
		if newestFirst {
			e = listed[len(listed)-1-i]
		}
		row := *e.shown()
		row.Untyped = row.Untyped || s.reads(TypesAreEmpty)
		rows = append(rows, row)
	}
	return rows, q.Skip+q.Limit < len(listed)
}

func (b *books) between(from, until, now time.Time) []*entry {
	if b.unready {
		b.listed = slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool { return e.hidden })
		slices.SortFunc(b.listed, compareEntries)
		b.unready = false
	}
	start := sort.Search(len(b.listed), func(i int) bool { return !b.listed[i].shown().At.Before(from) })
	listed := b.listed[start:]
	return listed[:sort.Search(len(listed), func(i int) bool {
		at := listed[i].shown().At
		return !at.Before(until) || b.options.Lag > 0 && now.Before(at.Add(b.options.Lag))
	})]
}
