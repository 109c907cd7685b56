package sdk

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/paytype"
)

// Obstacle is why a [ClosedCase] cannot be reopened.
type Obstacle = paytype.Obstacle

// The values that [paytype.Obstacle] describes.
const (
	ObstacleNotDismissed = paytype.ObstacleNotDismissed
	ObstacleReopened     = paytype.ObstacleReopened
	ObstacleRefunded     = paytype.ObstacleRefunded
	ObstaclePayloadGone  = paytype.ObstaclePayloadGone
	ObstacleOvertaken    = paytype.ObstacleOvertaken
)

// ClosedCase is a case as it stood when a person closed it.
type ClosedCase struct {
	Case

	// Verdict is the decision, such as [VerdictDismissed] or [VerdictReleased].
	Verdict  Verdict
	By, Why  string
	ClosedAt time.Time

	// ReopenedAt is zero unless the decision was undone.
	ReopenedAt time.Time

	// Obstacle is empty if [Client.Reopen] applies.
	Obstacle Obstacle
}

// ClosedCases lists the cases that people have closed, latest first, at any age.
// One that ended by itself, as when a declaration lifts a hold, is only in its [Timeline].
func (c *Client) ClosedCases(ctx context.Context, q CaseQuery) (Page[ClosedCase], error) {
	filter, err := c.caseFilter(ctx, q)
	if err != nil {
		return Page[ClosedCase]{}, err
	}
	rows, err := cases.ListClosed(ctx, c.general, filter)
	if err != nil {
		return Page[ClosedCase]{}, fmt.Errorf("list closed cases: %w", err)
	}
	return newPage(rows, filter.Limit-1, newClosedCase, func(row cases.Closed) cursor { return cursor{At: row.ClosedAt, ID: row.Number} }), nil
}

func newClosedCase(row cases.Closed) ClosedCase {
	return ClosedCase{
		Case: newCase(row.Case), Verdict: row.Verdict, By: row.Actor, Why: row.Why,
		ClosedAt: row.ClosedAt, ReopenedAt: row.ReopenedAt, Obstacle: row.Obstacle(),
	}
}

// Reopen undoes the dismissal of a case, given its ID in [Client.ClosedCases]. The
// case waits for a person again, under a new ID; nothing is credited or run.
// Read [ClosedCase.Why] first: the money may have been given back without a record.
//
// A repeat gets [ErrCaseNotFound], and a case with any other [Obstacle] [ErrInvalid].
func (c *Client) Reopen(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, c.desk().Reopen)
}
