package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/hibiken/asynq"
)

type postponed struct{ error }

func (e postponed) Unwrap() error { return e.error }

// Postpone marks an error that came before the app's code ran. It costs no attempt.
func Postpone(err error) error {
	if err == nil {
		return nil
	}
	return postponed{err}
}

type interrupted struct{ error }

func (e interrupted) Unwrap() error { return e.error }

// Interrupt marks an error that came with the loss of the job's connection.
func Interrupt(err error) error { return interrupted{err} }

type permanent struct{ error }

func (e permanent) Unwrap() error { return e.error }

// Is has any asynq server archive the task.
func (permanent) Is(target error) bool { return target == asynq.SkipRetry }

// Permanent marks an error that no retry will cure.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err is marked so.
func IsPermanent(err error) bool { return is[permanent](err) }

// retryIn has any asynq server archive the task. Its text, which is all that asynq
// keeps, then tells the outbox when to send it again.
type retryIn struct {
	error
	wait time.Duration
}

func (e retryIn) Error() string      { return fmt.Sprintf("%v [payonce: retry in %s]", e.error, e.wait) }
func (e retryIn) Unwrap() error      { return e.error }
func (retryIn) Is(target error) bool { return target == asynq.SkipRetry }

var askedWait = regexp.MustCompile(` \[payonce: retry in ([^ \]]+)\]`)

// RetryIn marks a task's error that sets its own wait, in place of the schedule.
func RetryIn(wait time.Duration, err error) error { return retryIn{err, wait} }

// AskedWait finds the wait of [RetryIn] in an error's text.
func AskedWait(message string) (time.Duration, bool) {
	matches := askedWait.FindAllStringSubmatch(message, -1)
	if matches == nil {
		return 0, false
	}
	wait, err := time.ParseDuration(matches[len(matches)-1][1])
	return wait, err == nil
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
