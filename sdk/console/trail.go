package console

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/payonce/payonce/sdk"
)

// A trail is a place in a list of cases. Links carry it from the list to an order,
// to a form and back, so that the next case is the next of that same list.

// trailAt returns the trail to a row of the list that the parameters select.
func trailAt(list url.Values, row int) string {
	trail := url.Values{"row": {strconv.Itoa(row)}}
	for _, name := range []string{"kind", "reason", "account", "merchant", "cursor"} {
		if list.Get(name) != "" {
			trail.Set(name, list.Get(name))
		}
	}
	return trail.Encode()
}

// nextCase returns the address of the case that follows the visitor's place and is
// none of those here, or "". After the last comes the first.
func (v *visit) nextCase(here []sdk.Case) (string, error) {
	trail, _ := url.ParseQuery(v.param("trail")) // What cannot be read narrows nothing.
	row, _ := strconv.Atoi(trail.Get("row"))
	for {
		q := v.caseQuery(trail)
		row = min(max(row, 0), largestGroup)
		q.Limit = min(row+len(here), largestGroup) + 1
		list, err := v.client.Cases(v.r.Context(), q)
		if err != nil {
			return "", err
		}
		// A closed case has left its row to the one after it.
		for i, c := range list.Items {
			if i >= row && !slices.ContainsFunc(here, func(h sdk.Case) bool { return h.ID == c.ID }) {
				return v.caseView(c, trailAt(trail, i)).URL, nil
			}
		}
		if row == 0 && q.Cursor == "" {
			return "", nil
		}
		row = 0
		trail.Del("cursor")
	}
}
