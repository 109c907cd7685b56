package orangemoneytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
)

var sonatelBooks = simulator.Bookkeeping{
	Lists:       true,
	ListsUnpaid: true,
	NotIncome:   simulator.Payout,
	Unsettled:   simulator.NewestFirst | simulator.CounterIsUnlisted | simulator.BoundsAreInclusive,
	NewID: func(kind simulator.MovementKind, now time.Time) string {
		return newSonatelID(simulator.Order{NotIncome: kind == simulator.Payout}, now)
	},
}

// ledger serves a search by dates.
func (a sonatelAPI) ledger(w http.ResponseWriter, r *http.Request, page, size int) {
	query, options := r.URL.Query(), a.backend.BookOptions()
	from, fromErr := parseSonatelFilter(query.Get("fromDateTime"))
	until, untilErr := parseSonatelFilter(cmp.Or(query.Get("toDateTime"), "9999-01-01T00:00:00"))
	switch {
	case options.NoPermission:
		writeSonatelProblem(w, r, http.StatusForbidden, "11")
		return
	case errors.Join(fromErr, untilErr) != nil:
		writeSonatelProblem(w, r, http.StatusBadRequest, "20")
		return
	case options.Readings.Has(simulator.BoundsAreInclusive):
		until = until.Add(time.Millisecond)
	default:
		from = from.Add(time.Millisecond)
	}
	if options.PageSize > 0 {
		size = min(size, max(options.PageSize, 20))
	}
	rows := []sonatelTransaction{}
	if !query.Has("type") {
		movements, _ := a.backend.Rows(simulator.RowQuery{From: from, Until: until, Skip: page * size, Limit: size})
		for _, m := range movements {
			rows = append(rows, newSonatelLedgerRow(m))
		}
	}
	simulator.WriteJSON(w, http.StatusOK, rows)
}

func parseSonatelFilter(text string) (time.Time, error) {
	return time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(text, "Z"))
}

func newSonatelLedgerRow(m simulator.Movement) sonatelTransaction {
	row := newSonatelTransaction(simulator.Payment{
		Order: simulator.Order{ID: m.ID, Reference: m.Reference, Amount: m.Gross, NotIncome: m.Outgoing()}, Status: m.Status,
	})
	row.Amount.Value = json.Number(m.Gross.Decimal())
	if !strings.Contains(m.Gross.Decimal(), ".") {
		row.Amount.Value += ".0"
	}
	row.Customer.ID = strings.TrimPrefix(m.Payer.Phone, "+221")
	row.CreatedAt = m.At.UTC().Format(sonatelTimeLayout)
	row.UpdatedAt = row.CreatedAt
	if m.Kind == simulator.Elsewhere {
		row.Partner.ID = "654321"
	}
	if m.Untyped {
		row.Type = ""
	}
	return row
}
