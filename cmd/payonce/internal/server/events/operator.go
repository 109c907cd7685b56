package events

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
)

// operatorTask is stored with each of the operator's events, so it never changes.
const operatorTask = "payonce:operator"

// Finding is a problem as doctor reports it: payments are stuck or at risk.
type Finding struct {
	Check  string `json:"check" doc:"As in payonce doctor"`
	Detail string `json:"detail"`
	Advice string `json:"advice"`
}

// Problems is the data of [ProblemsFound].
type Problems struct {
	Problems []Finding `json:"problems"`
}

// Probe is the data of [EndpointTested].
type Probe struct {
	Merchant string `json:"merchant,omitempty"`
}

// probe sends a test event to a merchant's shop or, for "", to the operator.
func (p Publisher) probe(ctx context.Context, merchant string) error {
	endpoint := p.endpoint(merchant)
	if endpoint.URL == "" {
		return sdk.ErrUnsupported
	}
	now := p.Now()
	return send(ctx, endpoint, Event[Probe]{Type: EndpointTested, Timestamp: now.UTC(), Test: true, Data: Probe{merchant}}, merchant, now.String())
}

// send makes one attempt to deliver an event that is not stored.
func send[Data any](ctx context.Context, to Endpoint, event Event[Data], about ...string) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	status, _, err := to.post(ctx, Stored{ID: newID(event.Type, about), Body: body})
	if err == nil && status/100 != 2 {
		return to.refusal(status)
	}
	return err
}

// Watch tells the operator of problems. It queues nothing, since Postgres, Redis or
// the workers may be the problem.
type Watch struct {
	Operator Endpoint
	Examine  func(context.Context) []Finding
	Now      func() time.Time
	Logger   *slog.Logger

	// seen has the checks that failed at the last look.
	seen []string

	// told has the checks of the last event, until they pass. sent counts the events of the hour by theirs.
	told string
	sent map[string]int
	hour time.Time
}

// Look sends the problems that the last look saw too, so a restart is none. It sends them
// again when they change or come back, and each hour. Processes that saw the same give it one id.
func (w *Watch) Look(ctx context.Context) {
	var lasting []Finding
	var seen, about []string
	for _, problem := range w.Examine(ctx) {
		seen = append(seen, problem.Check)
		if slices.Contains(w.seen, problem.Check) {
			lasting, about = append(lasting, problem), append(about, problem.Check)
		}
	}
	w.seen = seen
	now := w.Now().UTC()
	if hour := now.Truncate(time.Hour); !hour.Equal(w.hour) {
		w.told, w.sent, w.hour = "", map[string]int{}, hour
	}
	checks := strings.Join(about, " ")
	if checks == "" || checks == w.told || ctx.Err() != nil {
		w.told = checks
		return
	}
	event := Event[Problems]{Type: ProblemsFound, Timestamp: now, Data: Problems{lasting}}
	if err := send(ctx, w.Operator, event, checks, w.hour.Format(time.RFC3339), strconv.Itoa(w.sent[checks])); err != nil {
		w.Logger.Error("could not tell the operator of a problem; it will be tried again", "error", err)
		return
	}
	w.told = checks
	w.sent[checks]++
}
