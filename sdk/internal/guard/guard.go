// Package guard calls code that the SDK does not own, which may panic or hang.
package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// PanicError is a recovered panic.
type PanicError struct {
	Value string
	Stack string
}

func (e *PanicError) Error() string { return "panic: " + e.Value }

// Stack returns the stack of the panic behind err, if there is one.
func Stack(err error) string {
	if p, ok := errors.AsType[*PanicError](err); ok {
		return p.Stack
	}
	return ""
}

// Recover calls fn and returns its panic as a [*PanicError].
func Recover(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	return fn()
}

// Value is [Recover] that also stops waiting when ctx ends, and then returns its
// cause. Go cannot stop fn, which may run on.
func Value[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errors.New("the goroutine exited without returning")}
		defer func() { done <- r }()
		r.err = Recover(func() (err error) {
			r.value, err = fn()
			return err
		})
	}()
	select {
	case r := <-done:
		if r.err == nil || ctx.Err() == nil {
			return r.value, r.err
		}
	case <-ctx.Done():
	}
	var none T
	return none, context.Cause(ctx)
}

// Run is [Value] for a function without a result.
func Run(ctx context.Context, fn func() error) error {
	_, err := Value(ctx, func() (struct{}, error) { return struct{}{}, fn() })
	return err
}
