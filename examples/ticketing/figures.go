package main

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk"
)

// figures is what the database says about the night.
type figures struct {
	Webhooks, Duplicates int
	Issued, Orders, Sent int
	Takings              int64
}

var expected = figures{Webhooks: fans + repeats, Duplicates: repeats, Issued: fans, Orders: fans, Sent: fans, Takings: fans * price}

func (o *boxOffice) count(ctx context.Context) (figures, error) {
	var f figures
	// Two days, in case the night crosses midnight.
	accounts, err := o.client.Stats(ctx, sdk.StatsQuery{Days: 2})
	if err != nil {
		return f, fmt.Errorf("count webhooks: %w", err)
	}
	for _, stats := range accounts {
		for _, count := range stats.Webhooks {
			f.Webhooks += count
		}
		f.Duplicates += stats.Webhooks[sdk.VerdictDuplicate]
	}
	err = o.db.QueryRowContext(ctx, `
		SELECT count(*), count(DISTINCT order_number), coalesce(sum(price), 0), (SELECT count(*) FROM sent_tickets)
		FROM tickets`).Scan(&f.Issued, &f.Orders, &f.Takings, &f.Sent)
	if err != nil {
		return f, fmt.Errorf("count tickets: %w", err)
	}
	return f, nil
}

func (f figures) complete() bool {
	return f.Webhooks >= expected.Webhooks && f.Issued >= expected.Issued && f.Sent >= f.Issued
}

func (f figures) check() error {
	if f != expected {
		return fmt.Errorf("the figures are wrong: got %+v, want %+v", f, expected)
	}
	return nil
}
