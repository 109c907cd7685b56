package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/sdk"
)

// reloadPatience is how long a new config's servers have to answer.
const reloadPatience = 30 * time.Second

// apply puts a config in force if it can, and returns the one to apply next, or
// nil once ctx has ended. A reload cuts the wait for Postgres short, since it may
// bring the right address.
func (s *Server) apply(ctx context.Context, c config.Config, retiring *sync.WaitGroup, fail func(error)) *config.Config {
	attempt, abandon := context.WithCancel(ctx)
	var opening sync.WaitGroup
	defer opening.Wait()
	defer abandon()
	opening.Go(func() {
		old := s.current.Load()
		g, err := s.openAfter(attempt, old, c)
		switch {
		case err == nil:
			s.start(ctx, g, fail)
			s.current.Store(g)
			s.endStart()
			if old != nil {
				retiring.Go(old.retire)
			}
			s.Logger.Info("ready", "role", s.Role, "merchants", len(c.Merchants), "accounts", len(c.Client.Accounts), "reloaded", old != nil)
			if s.OnReady != nil {
				s.OnReady()
			}
		case attempt.Err() != nil:
		case old == nil:
			fail(err)
		default:
			s.keepOld(err)
		}
	})

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.Reloads:
		}
		next, err := s.Load()
		if err == nil {
			return &next
		}
		s.keepOld(err)
	}
}

func (s *Server) keepOld(err error) {
	s.Logger.Error("the new config is refused, and the old one stays", "error", err)
}

// openAfter waits for Postgres without limit only if there is nothing to fall back on.
func (s *Server) openAfter(ctx context.Context, old *generation, c config.Config) (*generation, error) {
	if old == nil {
		return s.open(ctx, c, c, sdk.Open)
	}
	ctx, cancel := context.WithTimeout(ctx, reloadPatience)
	defer cancel()
	was := old.config
	if c.Listen != was.Listen || c.MetricsListen != was.MetricsListen || cmp.Or(c.Client.Schema, "payonce") != cmp.Or(was.Client.Schema, "payonce") {
		return nil, errors.New("listen, metrics_listen and schema change only with a restart")
	}
	// A worker waits out any fault of Redis, so it would never refuse a wrong address.
	if s.Role != RoleWeb && c.Worker.RedisURL != "" && c.Worker.RedisURL != was.Worker.RedisURL {
		if err := ping(ctx, c.Worker.RedisURL); err != nil {
			return nil, fmt.Errorf("the new redis_url does not answer: %w", err)
		}
	}
	return s.open(ctx, was, c, old.client.OpenSuccessor)
}

func ping(ctx context.Context, redisURL string) error {
	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return errors.New("it is not a URL")
	}
	client := redis.NewClient(options)
	defer client.Close()
	return client.Ping(ctx).Err()
}
