package tasks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// longestList is the longest list of pending tasks that is read whole.
const longestList = 10_000

// broker is asynq as the relay uses it.
type broker struct {
	redis     redis.UniversalClient
	client    *asynq.Client
	inspector *asynq.Inspector
	*emptyQueues
}

// newBroker takes rdb over.
func newBroker(rdb redis.UniversalClient) *broker {
	b := &broker{redis: rdb, inspector: asynq.NewInspectorFromRedisClient(rdb), emptyQueues: &emptyQueues{redis: rdb, until: map[string]time.Time{}}}
	rdb.AddHook(b.emptyQueues)
	rdb.AddHook(pauseAfterError{})
	b.client = asynq.NewClientFromRedisClient(rdb)
	return b
}

// pendingKey is asynq's list of a queue's waiting tasks. The inspector cannot read one
// in which a task has lost its record.
func pendingKey(queue string) string { return "asynq:{" + queue + "}:pending" }

// enqueue may have succeeded after an error.
func (b *broker) enqueue(ctx context.Context, task *asynq.Task, options []asynq.Option) error {
	_, err := b.client.EnqueueContext(ctx, task, options...)
	return err
}

func (b *broker) countPending(ctx context.Context, queue string) (int, error) {
	n, err := b.redis.LLen(ctx, pendingKey(queue)).Result()
	return int(n), err
}

// pendingLists are the ids in each queue's list, as first read in a pass.
type pendingLists map[string][]string

// find returns a task with the zero State if asynq will not run it. asynq keeps a task
// in two keys, its record and a list or set, and either can go alone.
func (b *broker) find(ctx context.Context, queue, id string, checkList bool, lists pendingLists) (*asynq.TaskInfo, error) {
	gone := &asynq.TaskInfo{Queue: queue, ID: id}
	info, err := b.inspector.GetTaskInfo(queue, id)
	if errors.Is(err, asynq.ErrQueueNotFound) {
		// A client announces a queue only once, so after a wipe the inspector would not see it again.
		if err = b.redis.SAdd(ctx, "asynq:queues", queue).Err(); err == nil {
			info, err = b.inspector.GetTaskInfo(queue, id)
		}
	}
	switch {
	case errors.Is(err, asynq.ErrTaskNotFound):
		return gone, nil
	case err != nil:
		return nil, err
	case info.ID != id, info.State == asynq.TaskStateRetry && info.NextProcessAt.IsZero():
		return gone, nil
	case info.State != asynq.TaskStatePending || !checkList:
		return info, nil
	}
	if _, read := lists[queue]; !read {
		if lists[queue], err = b.redis.LRange(ctx, pendingKey(queue), -longestList, -1).Result(); err != nil {
			return nil, err
		}
	}
	if len(lists[queue]) < longestList && !slices.Contains(lists[queue], id) {
		return gone, nil
	}
	return info, nil
}

// forget deletes a task whose outcome Postgres has. If that fails, asynq drops it in time.
func (b *broker) forget(queue, id string) { _ = b.inspector.DeleteTask(queue, id) }
