//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/tools/faults/app"
	"github.com/payonce/payonce/tools/faults/supervisor"
	"github.com/payonce/payonce/tools/faults/traffic"
)

const (
	receiverCount = 2
	workerCount   = 3
	startTimeout  = 2 * time.Minute

	// suiteSessions is the application_name that tells the suite's sessions from the app's.
	suiteSessions = "fault-suite"
)

// world is everything that a run starts.
type world struct {
	dir string

	postgres *scratch.Postgres
	redis    *scratch.Redis

	// db and rdb are the suite's own connections, which pass no proxy.
	db  *pgxpool.Pool
	rdb *redis.Client

	// Each role reaches Postgres through its own proxy.
	receiverProxy, workerProxy *faultproxy.Proxy

	// simulators are the first merchant's, and tenants the others'.
	simulators, tenants []*simulator.Simulator

	config             app.Config
	receivers, workers []*supervisor.Process
	mailer             *supervisor.Process
	traffic            *traffic.Traffic

	// frozen is the id of the worker that is frozen, if one is.
	frozen atomic.Int64

	// orders numbers the orders that faults place.
	orders atomic.Int64

	// undoneCredits are the ids of credits that a restore took back. Their tasks may have run.
	undoneCredits map[string]bool

	// restores counts those that were made, with or without an effect.
	restores int

	closers []func() error
}

func (w *world) journal() app.Journal { return app.Journal(filepath.Join(w.dir, "journal")) }

func (w *world) onClose(closer func()) {
	w.closers = append(w.closers, func() error { closer(); return nil })
}

// close also reports the processes that crashed.
func (w *world) close() error {
	var err error
	for _, closer := range slices.Backward(w.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (w *world) start(ctx context.Context, o options) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := w.startRedis(ctx); err != nil {
		return err
	}
	if err := w.startPostgres(ctx, o); err != nil {
		return err
	}
	if err := os.Mkdir(string(w.journal()), 0o700); err != nil {
		return err
	}

	w.config = app.Config{
		RedisURL: w.redis.URL(), Journal: w.journal(), Simulators: map[string]string{},
		RetrySchedule: slices.Repeat([]time.Duration{time.Second}, o.retries),
	}
	if err := w.startProviders(o.merchants); err != nil {
		return err
	}
	urls, err := w.startApp(ctx, w.config)
	w.traffic = traffic.New(traffic.Config{
		Seed: o.seed, Simulators: w.simulators, Tenants: w.tenants, Receivers: urls, Payments: o.payments, PerSecond: o.perSecond,
	})
	return err
}

// startProviders gives each account a simulator, and so books, of its own.
func (w *world) startProviders(merchants int) error {
	protocols := app.Protocols()
	first := len(protocols)
	for n := range merchants - 1 {
		protocols = append(protocols, app.Tenant(n))
	}
	for i, protocol := range protocols {
		sim, err := simulator.Start(protocol, simulator.Options{})
		if err != nil {
			return err
		}
		if w.closers = append(w.closers, sim.Close); i < first {
			w.simulators, w.config.Simulators[protocol.Name] = append(w.simulators, sim), sim.URL()
		} else {
			w.tenants, w.config.Tenants = append(w.tenants, sim), append(w.config.Tenants, app.TenantAccount{Name: protocol.Name, URL: sim.URL()})
		}
	}
	return nil
}

// accountsAt returns every merchant's simulator of one protocol, which [app.Tenant] gives out in turn.
func (w *world) accountsAt(protocol int) []*simulator.Simulator {
	sims := []*simulator.Simulator{w.simulators[protocol]}
	for n := protocol; n < len(w.tenants); n += len(w.simulators) {
		sims = append(sims, w.tenants[n])
	}
	return sims
}

func (w *world) startRedis(ctx context.Context) (err error) {
	if w.redis, err = scratch.StartRedis(ctx); err != nil {
		return err
	}
	w.closers = append(w.closers, w.redis.Close)
	if !w.redis.Real() {
		return errors.New("the fault suite needs a real Redis: install redis-server or valkey-server")
	}
	options, err := redis.ParseURL(w.redis.URL())
	if err != nil {
		return err
	}
	options.ContextTimeoutEnabled, options.ReadTimeout = true, time.Minute
	w.rdb = redis.NewClient(options)
	w.closers = append(w.closers, w.rdb.Close)
	return nil
}

func (w *world) startPostgres(ctx context.Context, o options) (err error) {
	w.postgres, err = scratch.StartPostgres(ctx, scratch.PostgresConfig{InMemory: o.inMemory, Settings: map[string]string{
		"fsync": "on", "synchronous_commit": "on", "shared_buffers": "256MB",
		// Traffic waits while a crashed server replays its log.
		"checkpoint_timeout": "1min",
	}})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.postgres.Close)
	url := w.postgres.URL()
	// The checker's joins should fit in memory, and take less time than compiling them would.
	if w.db, err = pgxpool.New(ctx, url+"&jit=off&work_mem=128MB&application_name="+suiteSessions); err != nil {
		return err
	}
	w.onClose(w.db.Close)
	if _, err := w.db.Exec(ctx, app.Schema); err != nil {
		return err
	}

	if o.pgbouncer {
		pooler, err := scratch.StartPgBouncer(ctx, url)
		if err != nil {
			return err
		}
		url, w.closers = pooler.URL, append(w.closers, pooler.Close)
	}
	for _, proxy := range []**faultproxy.Proxy{&w.receiverProxy, &w.workerProxy} {
		if *proxy, err = faultproxy.Start(url); err != nil {
			return err
		}
		w.onClose((*proxy).Close)
	}
	return nil
}

// startApp returns the receivers' URLs once every process is ready.
func (w *world) startApp(ctx context.Context, config app.Config) (urls []string, err error) {
	config.Role, config.DatabaseURL = app.Receiver, w.receiverProxy.URL()
	for i := range receiverCount {
		url, listener, err := w.listen()
		if err != nil {
			return nil, err
		}
		receiver, err := w.spawn(i, config, listener)
		if err != nil {
			return nil, err
		}
		urls, w.receivers = append(urls, url), append(w.receivers, receiver)
	}

	config.Role, config.DatabaseURL = app.Worker, w.workerProxy.URL()
	for i := range workerCount {
		worker, err := w.spawn(i, config)
		if err != nil {
			return nil, err
		}
		w.workers = append(w.workers, worker)
	}
	config.Role, config.DatabaseURL = app.Mailer, ""
	if w.mailer, err = w.spawn(0, config); err != nil {
		return nil, err
	}

	for _, process := range w.processes() {
		if err := until(ctx, glance, func() bool { return process.PID() != 0 || process.Err() != nil }); err != nil || process.Err() != nil {
			return nil, fmt.Errorf("the app did not start: %w", errors.Join(err, process.Err()))
		}
	}
	return urls, nil
}

func (w *world) processes() []*supervisor.Process {
	return append(slices.Concat(w.receivers, w.workers), w.mailer)
}

// listen opens a socket that outlives its receiver, so that nothing else can take
// the port during a restart.
func (w *world) listen() (url string, socket *os.File, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", nil, err
	}
	defer listener.Close()
	if socket, err = listener.File(); err != nil {
		return "", nil, err
	}
	w.closers = append(w.closers, socket.Close)
	return "http://" + listener.Addr().String(), socket, nil
}

// spawn runs this program again, as a process of the app.
func (w *world) spawn(index int, config app.Config, files ...*os.File) (*supervisor.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	configJSON, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return w.supervise(fmt.Sprintf("%s-%d", config.Role, index+1), func() *exec.Cmd {
		cmd := exec.Command(self)
		cmd.Env, cmd.ExtraFiles = append(os.Environ(), app.ConfigVariable+"="+string(configJSON)), files
		return cmd
	})
}

func (w *world) supervise(name string, command func() *exec.Cmd) (*supervisor.Process, error) {
	process, err := supervisor.Start(name, filepath.Join(w.dir, name+".log"), command)
	if err != nil {
		return nil, err
	}
	w.closers = append(w.closers, func() error {
		process.Stop()
		return process.Err()
	})
	return process, nil
}

func (w *world) stopApp() {
	for _, process := range w.processes() {
		process.Stop()
	}
}
