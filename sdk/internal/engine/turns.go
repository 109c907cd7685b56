package engine

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	// turnAfter is how late a job must be. Until then, a worker with room may get it.
	turnAfter = 300 * time.Millisecond

	// mostInLine bounds the accounts that wait in one worker, and mostPerTurn the
	// jobs that one of them brings.
	mostInLine  = 128
	mostPerTurn = 16
)

// takeTurns runs while handlers wait for a slot. The queue is first come, first
// served, so it fetches the late jobs of the other accounts straight from Postgres.
// It reports whether there were any.
func (r *relay) takeTurns(ctx context.Context) (took bool, err error) {
	for _, lane := range r.Lanes {
		inLine := r.slots.inLine()
		if _, isTask := store.TaskType(lane.Name); isTask || len(inLine) == 0 || len(inLine) >= mostInLine {
			continue
		}
		query := store.TurnQuery{
			Lane: lane.Name, Since: r.since[lane.Name], By: r.Now().Add(-turnAfter),
			After: r.lastTurn[lane.Name], Skipped: inLine, MostAccounts: mostInLine - len(inLine), MostJobs: mostPerTurn,
		}
		var turns []store.Turn
		if err := bounded(ctx, func(ctx context.Context) (err error) {
			turns, err = r.Control.NextTurns(ctx, query)
			return err
		}); err != nil {
			return took, err
		}
		if r.lastTurn[lane.Name] = ""; len(turns) == query.MostAccounts {
			r.lastTurn[lane.Name] = turns[len(turns)-1].AccountKey
		}

		// The more accounts there are, the shorter each turn, so that a round stays short.
		var ids []int64
		for _, turn := range turns {
			ids = append(ids, turn.JobIDs[:min(len(turn.JobIDs), max(mostInLine/(len(turns)+len(inLine)), 1))]...)
		}
		if len(ids) > 0 && r.admit() {
			took = true
			r.start(ctx, func(ctx context.Context, lease string) ([]store.Job, error) {
				return r.Control.StartTurns(ctx, lane.Name, ids, query.By, lease)
			})
			r.running.Done()
		}
	}
	return took, nil
}
