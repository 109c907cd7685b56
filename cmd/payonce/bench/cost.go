package bench

import (
	"context"
	"fmt"
	"strconv"
)

// Cost is what a side has used. CPU time is in milliseconds, or NaN outside Linux.
type Cost struct {
	receiver, worker, Postgres, redis float64
	walKiB                            float64
}

func (c Cost) cpu() float64 { return c.receiver + c.worker + c.Postgres + c.redis }

// each returns what was used since before, for one of n.
func (c Cost) each(n int, before Cost) Cost {
	per := func(now, then float64) float64 { return (now - then) / float64(n) }
	return Cost{
		receiver: per(c.receiver, before.receiver), worker: per(c.worker, before.worker),
		Postgres: per(c.Postgres, before.Postgres), redis: per(c.redis, before.redis), walKiB: per(c.walKiB, before.walKiB),
	}
}

// used counts the database's open sessions, so it compares only while none ends. worker may be nil.
func (r *Rig) used(ctx context.Context, worker *Process) (Cost, error) {
	c := Cost{receiver: 1000 * r.Receiver.cpuSeconds()}
	if worker != nil {
		c.worker = 1000 * worker.cpuSeconds()
	}
	var pids []int
	if err := r.DB.NewRaw(`SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'`).Scan(ctx, &pids); err != nil {
		return Cost{}, err
	}
	for _, pid := range pids {
		c.Postgres += 1000 * statSeconds(procFile(fmt.Sprintf("%d/stat", pid)))
	}
	info, err := r.Lab.redis.Info(ctx, "cpu").Result()
	if err != nil {
		return Cost{}, err
	}
	for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
		seconds, err := strconv.ParseFloat(field(info, name), 64)
		if err != nil {
			return Cost{}, fmt.Errorf("read Redis's %s: %w", name, err)
		}
		c.redis += 1000 * seconds
	}
	err = r.DB.QueryRowContext(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0') / 1024`).Scan(&c.walKiB)
	return c, err
}

// CostOf returns what work uses, for each of its n parts.
func (r *Rig) CostOf(ctx context.Context, worker *Process, n int, work func() error) (Cost, error) {
	before, err := r.used(ctx, worker)
	if err != nil {
		return Cost{}, err
	}
	if err := work(); err != nil {
		return Cost{}, err
	}
	after, err := r.used(ctx, worker)
	return after.each(n, before), err
}

// CostSection compares what two sides' rounds used, under names that begin with prefix.
func CostSection(prefix string, sides []string, ours, theirs []Speed) Section {
	s := Section{Title: "What it costs (CPU on Linux only)", Sides: sides}
	for _, f := range []struct {
		name, meaning string
		value         func(Speed) float64
	}{
		{"ack_cpu_ratio", "CPU per acknowledgement, ms", func(s Speed) float64 { return s.ackCost.cpu() }},
		{"ack_postgres_ratio", "  of which Postgres", func(s Speed) float64 { return s.ackCost.Postgres }},
		{"ack_wal_ratio", "WAL per acknowledgement, KiB", func(s Speed) float64 { return s.ackCost.walKiB }},
		{"settle_cpu_ratio", "CPU per credited payment, ms", func(s Speed) float64 { return s.settleCost.cpu() }},
		{"settle_postgres_ratio", "  of which Postgres", func(s Speed) float64 { return s.settleCost.Postgres }},
		{"settle_worker_ratio", "  of which the worker", func(s Speed) float64 { return s.settleCost.worker }},
		{"settle_redis_ratio", "  of which Redis", func(s Speed) float64 { return s.settleCost.redis }},
		{"settle_wal_ratio", "WAL per credited payment, KiB", func(s Speed) float64 { return s.settleCost.walKiB }},
	} {
		s.Figures = append(s.Figures, Ratio(prefix+f.name, f.meaning, Median(collect(ours, f.value)), Median(collect(theirs, f.value))))
	}
	return s
}
