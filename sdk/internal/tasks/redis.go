package tasks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// emptyTime is how long a queue is taken to stay empty, unless this process fills it.
const emptyTime = time.Second

// emptyQueues answers asynq's polls of a queue that was just empty. A task from this
// process's relay then starts at once, while an idle worker costs Redis little.
type emptyQueues struct {
	onlyCommands
	redis redis.UniversalClient

	mu    sync.Mutex
	until map[string]time.Time

	// fills counts the calls of filled, so that one during a poll is not overlooked.
	fills int
}

func (e *emptyQueues) filled(queue string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.until, pendingKey(queue))
	e.fills++
}

func (e *emptyQueues) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		list, polls := polledList(cmd)
		if !polls {
			return next(ctx, cmd)
		}
		e.mu.Lock()
		empty, fills := time.Now().Before(e.until[list]), e.fills
		e.mu.Unlock()
		if empty {
			return redis.Nil
		}
		err := next(ctx, cmd)
		// A task that has lost its record reads like an empty list.
		if errors.Is(err, redis.Nil) && e.redis.LLen(ctx, list).Val() == 0 {
			e.mu.Lock()
			defer e.mu.Unlock()
			if e.fills == fills {
				e.until[list] = time.Now().Add(emptyTime)
			}
		}
		return err
	}
}

// polledList recognises asynq's dequeue script by its first two keys.
func polledList(cmd redis.Cmder) (list string, polls bool) {
	args := cmd.Args()
	if cmd.Name() != "evalsha" || len(args) < 5 {
		return "", false
	}
	list, _ = args[3].(string)
	second, _ := args[4].(string)
	return list, strings.HasSuffix(list, ":pending") && strings.HasSuffix(second, ":paused")
}

// onlyCommands completes a [redis.Hook] that has a ProcessHook.
type onlyCommands struct{}

func (onlyCommands) DialHook(next redis.DialHook) redis.DialHook { return next }

func (onlyCommands) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// pauseAfterError slows asynq's dequeue loop, which has no back-off of its own
// and would use most of a core while Redis is full or refuses the login.
type pauseAfterError struct{ onlyCommands }

func (pauseAfterError) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		isScript := cmd.Name() == "evalsha" || cmd.Name() == "eval"
		if isScript && err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") && !redis.HasErrorPrefix(err, "NOT FOUND") {
			select {
			case <-time.After(100 * time.Millisecond):
			case <-ctx.Done():
			}
		}
		return err
	}
}

// asynqLogger sends asynq's messages to slog. Its signatures are asynq's.
type asynqLogger struct{ logger *slog.Logger }

func (l asynqLogger) Debug(args ...any) { l.logger.Debug("asynq", "message", fmt.Sprint(args...)) }
func (l asynqLogger) Info(args ...any)  { l.logger.Info("asynq", "message", fmt.Sprint(args...)) }
func (l asynqLogger) Warn(args ...any)  { l.logger.Warn("asynq", "message", fmt.Sprint(args...)) }
func (l asynqLogger) Error(args ...any) { l.logger.Error("asynq", "message", fmt.Sprint(args...)) }
func (l asynqLogger) Fatal(args ...any) { l.Error(args...) }
