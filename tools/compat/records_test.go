//go:build compat

package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// records returns what a version's command answers to some questions, as JSON values by their path.
func (s *site) records(v version, questions ...string) map[string]string {
	s.t.Helper()
	values := map[string]string{}
	for _, question := range questions {
		var fields map[string]json.RawMessage
		require.NoError(s.t, json.Unmarshal([]byte(s.payonce(v, append(strings.Fields(question), "--json")...)), &fields))
		for name, value := range fields {
			switch {
			// The wording of these two is not promised.
			case name == "answer", name == "next":
			// Nor is a payment's place in the list, which is now by when it was paid.
			case name == "payments" && strings.HasPrefix(question, "list"):
				var payments []json.RawMessage
				require.NoError(s.t, json.Unmarshal(value, &payments))
				for _, payment := range payments {
					var key struct {
						Account, Reference string
						TransactionID      string `json:"transaction_id"`
					}
					require.NoError(s.t, json.Unmarshal(payment, &key))
					flatten(values, fmt.Sprint(question, ": ", key), payment)
				}
			default:
				flatten(values, question+": "+name, value)
			}
		}
		// This says whether a worker is alive, which is not a record.
		delete(values, question+": order.waiting")
	}
	return values
}

func flatten(values map[string]string, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil && object != nil:
		for name, field := range object {
			flatten(values, path+"."+name, field)
		}
	case json.Unmarshal(value, &array) == nil && array != nil:
		for i, element := range array {
			flatten(values, fmt.Sprint(path, ".", i), element)
		}
	default:
		values[path] = string(value)
	}
}

// assertKept lets fields be added.
func assertKept(t assert.TestingT, before, after map[string]string) {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if before[path] != after[path] {
			t.Errorf("%s was %s, and is %q", path, before[path], after[path])
		}
	}
}

// listedCase is an open or a closed case, as the command lists it.
type listedCase struct {
	ID, Kind, Reference, Reason, Detail string
	Verdict, Why, Obstacle              string
}

// cases lists the "cases" that are open, or the "closed" ones.
func (s *site) cases(t require.TestingT, v version, which string) []listedCase {
	answer, err := s.command(v, "list", which, "--json").Output()
	require.NoError(t, err)
	var list struct{ Cases []listedCase }
	require.NoError(t, json.Unmarshal(answer, &list))
	return list.Cases
}

// awaitCases waits until a version lists exactly these cases, each a kind and an order.
func (s *site) awaitCases(v version, want ...string) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) {
		var got []string
		for _, open := range s.cases(c, v, "cases") {
			got = append(got, open.Kind+" "+open.Reference)
		}
		assert.ElementsMatch(c, want, got)
	})
}
