//go:build unix

package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/tools/faults/checker"
)

// Journal is a directory in which workers note what they did outside the
// database, so that neither a rollback nor a crash takes it back.
type Journal string

func (j Journal) taskLog() string { return filepath.Join(string(j), "task-runs.txt") }

func (j Journal) openTaskLog() (*os.File, error) {
	return os.OpenFile(j.taskLog(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// TaskRuns returns every run of a task so far.
func (j Journal) TaskRuns() ([]checker.TaskRun, error) {
	text, err := os.ReadFile(j.taskLog())
	var runs []checker.TaskRun
	for line := range strings.Lines(string(text)) {
		creditID, key, _ := strings.Cut(strings.TrimSpace(line), " ")
		runs = append(runs, checker.TaskRun{CreditID: creditID, IdempotencyKey: key})
	}
	return runs, err
}

// markCulprit reports whether this process is the first to misbehave for an order.
// A link is made with its content in one step, and only once.
func (j Journal) markCulprit(reference string) (first bool, err error) {
	err = os.Symlink(strconv.Itoa(os.Getpid()), filepath.Join(string(j), reference))
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// Culprit returns the process that first misbehaved for an order, or zero if none has.
func (j Journal) Culprit(reference string) int {
	target, _ := os.Readlink(filepath.Join(string(j), reference))
	pid, _ := strconv.Atoi(target)
	return pid
}

// EndSlowTask lets an order's [SlowTask] end, now and whenever it runs again.
func (j Journal) EndSlowTask(reference string) error {
	return os.WriteFile(j.endMark(reference), nil, 0o600)
}

func (j Journal) endMark(reference string) string { return filepath.Join(string(j), reference+".end") }

func (j Journal) runSlowTask(ctx context.Context, reference string) error {
	if _, err := j.markCulprit(reference); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if _, err := os.Stat(j.endMark(reference)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}
