package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAResultPassesThrough(t *testing.T) {
	n, err := Value(t.Context(), func() (int, error) { return 7, nil })
	require.NoError(t, err)
	require.Equal(t, 7, n)

	own := errors.New("own")
	require.ErrorIs(t, Run(t.Context(), func() error { return own }), own)
	require.Empty(t, Stack(own))
}

func TestAPanicIsAnErrorWithItsStack(t *testing.T) {
	err := Run(t.Context(), func() error { panic("boom") })
	require.EqualError(t, err, "panic: boom")
	require.Contains(t, Stack(fmt.Errorf("wrapped: %w", err)), t.Name())
}

func TestAGoroutineThatExitsIsNoSuccess(t *testing.T) {
	require.ErrorContains(t, Run(t.Context(), func() error { runtime.Goexit(); return nil }), "exited without returning")
}

func TestAHungCallEndsWithItsContextsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("too slow")
	require.ErrorIs(t, Run(ctx, func() error {
		cancel(cause)
		<-t.Context().Done()
		return nil
	}), cause)
}
