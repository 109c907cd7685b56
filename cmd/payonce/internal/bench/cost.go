package bench

import (
	"context"
	"fmt"
	"strconv"
)

// cost is what a side has used. CPU time is in milliseconds, or NaN outside Linux.
type cost struct {
	receiver, worker, postgres, redis float64
	walKiB                            float64
}

func (c cost) cpu() float64 { return c.receiver + c.worker + c.postgres + c.redis }

// each returns what was used since before, for one of n.
func (c cost) each(n int, before cost) cost {
	per := func(now, then float64) float64 { return (now - then) / float64(n) }
	return cost{
		receiver: per(c.receiver, before.receiver), worker: per(c.worker, before.worker),
		postgres: per(c.postgres, before.postgres), redis: per(c.redis, before.redis), walKiB: per(c.walKiB, before.walKiB),
	}
}

// used counts the database's open sessions, so it compares only while none ends. worker may be nil.
func (r *rig) used(ctx context.Context, worker *process) (cost, error) {
	c := cost{receiver: 1000 * r.receiver.cpuSeconds()}
	if worker != nil {
		c.worker = 1000 * worker.cpuSeconds()
	}
	var pids []int
	if err := r.db.NewRaw(`SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'`).Scan(ctx, &pids); err != nil {
		return cost{}, err
	}
	for _, pid := range pids {
		c.postgres += 1000 * statSeconds(procFile(fmt.Sprintf("%d/stat", pid)))
	}
	info, err := r.lab.redis.Info(ctx, "cpu").Result()
	if err != nil {
		return cost{}, err
	}
	for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
		seconds, err := strconv.ParseFloat(field(info, name), 64)
		if err != nil {
			return cost{}, fmt.Errorf("read Redis's %s: %w", name, err)
		}
		c.redis += 1000 * seconds
	}
	err = r.db.QueryRowContext(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0') / 1024`).Scan(&c.walKiB)
	return c, err
}

// costOf returns what work uses, for each of its n parts.
func (r *rig) costOf(ctx context.Context, worker *process, n int, work func() error) (cost, error) {
	before, err := r.used(ctx, worker)
	if err != nil {
		return cost{}, err
	}
	if err := work(); err != nil {
		return cost{}, err
	}
	after, err := r.used(ctx, worker)
	return after.each(n, before), err
}

func costSection(ours, theirs []speed) section {
	s := section{Title: "What it costs (CPU on Linux only)", Sides: []string{"payonce", "baseline"}}
	for _, f := range []struct {
		name, meaning string
		value         func(speed) float64
	}{
		{"ack_cpu_ratio", "CPU per acknowledgement, ms", func(s speed) float64 { return s.ackCost.cpu() }},
		{"ack_postgres_ratio", "  of which Postgres", func(s speed) float64 { return s.ackCost.postgres }},
		{"settle_cpu_ratio", "CPU per credited payment, ms", func(s speed) float64 { return s.settleCost.cpu() }},
		{"settle_postgres_ratio", "  of which Postgres", func(s speed) float64 { return s.settleCost.postgres }},
		{"settle_worker_ratio", "  of which the worker", func(s speed) float64 { return s.settleCost.worker }},
		{"settle_redis_ratio", "  of which Redis", func(s speed) float64 { return s.settleCost.redis }},
		{"settle_wal_ratio", "WAL per credited payment, KiB", func(s speed) float64 { return s.settleCost.walKiB }},
	} {
		s.Figures = append(s.Figures, ratio(f.name, f.meaning, median(collect(ours, f.value)), median(collect(theirs, f.value))))
	}
	return s
}
