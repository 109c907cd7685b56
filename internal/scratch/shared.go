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
		if s.server, err = StartPostgres(ctx, PostgresConfig{}); err != nil {
			return "", err
		}
	}
	s.users++
	return s.server.URL(), nil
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
