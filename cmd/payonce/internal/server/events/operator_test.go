package events

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAProblemThatComesBackWithinTheHourIsToldAgain(t *testing.T) {
	ids := make(chan string, 10)
	operator := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { ids <- r.Header.Get("Webhook-Id") }))
	defer operator.Close()
	process := func() (first, second string) {
		var found []Finding
		watch := Watch{
			Operator: Endpoint{URL: operator.URL}, Logger: slog.New(slog.DiscardHandler),
			Now: func() time.Time { return time.Unix(1e9, 0) }, Examine: func(context.Context) []Finding { return found },
		}
		down := []Finding{{Check: "workers"}}
		for _, found = range [][]Finding{down, down, down, nil, down, down, down} {
			watch.Look(t.Context())
		}
		require.Len(t, ids, 2)
		return <-ids, <-ids
	}
	first, second := process()
	require.NotEqual(t, first, second, "a receiver skips an id that it has seen")
	sameFirst, sameSecond := process()
	require.Equal(t, []string{first, second}, []string{sameFirst, sameSecond})
}
