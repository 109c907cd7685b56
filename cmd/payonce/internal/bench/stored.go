package bench

import (
	"context"
	"fmt"
	"net/url"
	"time"
)

func measureStored(ctx context.Context, l *lab) ([]section, error) {
	db, err := l.createDatabase(ctx, "stored")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	client, err := openClient(ctx, db.url, l.wave.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	l.say("Stored: seeding %d settled payments", l.storedPayments)
	started := time.Now()
	if err := l.seed(ctx, db); err != nil {
		return nil, err
	}
	if _, err := l.countHistory(ctx, db); err != nil {
		return nil, err
	}
	l.say("Stored: seeded in %s; timing search and lists", time.Since(started).Round(time.Second))
	queries, err := l.timeQueries(ctx, client, db)
	if err != nil {
		return nil, err
	}

	onHistory := contender{"stored", func(ctx context.Context) (*rig, error) {
		// A round ends with a backlog, which the next must not work off, repair or count.
		err := db.execAll(ctx, `TRUNCATE payonce.jobs`, `UPDATE payonce.payments SET state = 'credited' WHERE state = 'received'`,
			`DROP TABLE IF EXISTS credits`, creditsTable)
		if err != nil {
			return nil, err
		}
		if _, err := l.countHistory(ctx, db); err != nil {
			return nil, err
		}
		return l.startRig(ctx, payonceSide, l.wave, db)
	}}
	fullRounds, emptyRounds, err := l.alternate(ctx, onHistory, l.onEmptyTables("empty", payonceSide))
	if err != nil {
		return nil, err
	}
	full, empty := medianSpeed(fullRounds), medianSpeed(emptyRounds)
	return []section{{
		Title: fmt.Sprintf("With %d settled payments stored: medians of %d rounds of %d", l.storedPayments, l.rounds, l.requests),
		Sides: []string{"stored", "empty"},
		Figures: []figure{
			ratio("stored_ack_ratio", "acknowledgements per second", full.acksPerSecond, empty.acksPerSecond).atLeast(0.8),
			ratio("stored_settle_ratio", "payments credited per second", full.settledPerSecond, empty.settledPerSecond).atLeast(0.8),
		},
	}, queries}, nil
}

func (l *lab) createDatabase(ctx context.Context, name string) (*database, error) {
	address, err := url.Parse(l.database.url)
	if err != nil {
		return nil, err
	}
	if err := l.database.execAll(ctx, `CREATE DATABASE `+name); err != nil {
		return nil, err
	}
	address.Path = name
	return openDatabase(address.String(), labConnections)
}
