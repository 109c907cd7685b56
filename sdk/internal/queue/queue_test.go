package queue_test

import (
	"context"
	"testing"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/queue"
	"github.com/payonce/payonce/sdk/internal/store"
)

// Dispatches wait in Redis across a deploy, so these names and this payload must
// stay readable in every release.
func TestADispatchOfTheFirstFormatIsRead(t *testing.T) {
	names := queue.Names{Installation: "0123456789ab"}
	require.Equal(t, "payonce:0123456789ab:task:receipt", names.Queue(store.TaskLane("receipt")))
	require.Equal(t, "payonce:0123456789ab:dispatch", names.TaskType())

	var got []store.Dispatch
	handler := queue.Handler(func(_ context.Context, d store.Dispatch) { got = append(got, d) })
	process := func(payload string) error {
		return handler.ProcessTask(t.Context(), asynq.NewTask(names.TaskType(), []byte(payload)))
	}
	require.NoError(t, process(`{"lane":"events","lease":"L-1-0","jobs":[7,8],"added_later":true}`))
	require.Error(t, process(`{"jobs":[7]}`), "an empty lease would match every waiting job")
	require.Error(t, process(`{`))
	require.Equal(t, []store.Dispatch{{Lane: "events", Lease: "L-1-0", JobIDs: []int64{7, 8}}}, got)
}
