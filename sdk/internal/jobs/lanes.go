package jobs

import "strings"

// A job's lane says which workers can run it, and its line what it waits for: a
// place for handlers, a place for calls to providers, or an asynq queue. The table
// derives the line, which is the lane unless the job is a call or names a queue.
const (
	// LaneEvents carries every kind of job but tasks, which have a lane for each type.
	LaneEvents = "events"

	// LaneQueues is listed by a worker that hands tasks to named queues.
	LaneQueues = "queues"

	lineCalls = "calls"

	taskPrefix  = "task:"
	queuePrefix = "queue:"
)

// TaskLane returns the lane of a task type.
func TaskLane(taskType string) string { return taskPrefix + taskType }

// TaskType returns the task type of a lane, if it has one.
func TaskType(lane string) (string, bool) { return strings.CutPrefix(lane, taskPrefix) }

// QueueLine returns the line of a named queue.
func QueueLine(queue string) string { return queuePrefix + queue }

// QueueName returns the named queue of a line, if it has one.
func QueueName(line string) (string, bool) { return strings.CutPrefix(line, queuePrefix) }
