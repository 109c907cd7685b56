package scratch

import (
	"context"
	"errors"
	"sync/atomic"
)

var shared = newSharedPostgres()

// KeepPostgres lets the server behind [NewDatabase] run until this process
// ends, so that sequential tests do not each start their own.
func KeepPostgres() { shared.keep.Store(true) }

// sharedPostgres is a server that runs while it has users.
type sharedPostgres struct {
	keep atomic.Bool

	lock   chan struct{} // a mutex that a context can give up on
	server *Postgres
	users  int
}

func newSharedPostgres() *sharedPostgres {
	return &sharedPostgres{lock: make(chan struct{}, 1)}
}

func (s *sharedPostgres) newDatabase(ctx context.Context) (*Lease, error) {
	serverURL, err := s.join(ctx)
	if err != nil {
		return nil, err
	}
	database, err := createDatabase(ctx, serverURL)
	if err != nil {
		return nil, errors.Join(err, s.leave())
	}
	return newLease(database.URL, func(context.Context) error {
		return errors.Join(database.Close(), s.leave())
	}), nil
}

func (s *sharedPostgres) join(ctx context.Context) (serverURL string, err error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if s.server == nil {
		if s.server, err = StartPostgres(ctx, s.config()); err != nil {
			return "", err
		}
	}
	s.users++
	return s.server.URL(), nil
}

// config makes the server of a test process quick to create and drop databases on.
func (s *sharedPostgres) config() PostgresConfig {
	if !s.keep.Load() {
		return PostgresConfig{}
	}
	return PostgresConfig{InMemory: true, Settings: map[string]string{
		"wal_level": "minimal", "max_wal_senders": "0", "full_page_writes": "off", "max_wal_size": "128MB", "wal_init_zero": "off",
	}}
}

func (s *sharedPostgres) leave() error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	if s.users--; s.users > 0 || s.keep.Load() {
		return nil
	}
	server := s.server
	s.server = nil
	return server.Close()
}
