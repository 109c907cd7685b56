//go:build unix

package app

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/hibiken/asynq"
)

const mailQueue = "mail"

// mail is a plain asynq server, which knows neither payonce nor its database.
func mail(config Config) error {
	receipts, err := config.Journal.openTaskLog()
	if err != nil {
		return err
	}
	redis, err := asynq.ParseRedisURI(config.RedisURL)
	if err != nil {
		return err
	}
	server := asynq.NewServer(redis, asynq.Config{
		Queues: map[string]int{mailQueue: 1}, TaskCheckInterval: 100 * time.Millisecond, LogLevel: asynq.ErrorLevel,
		RetryDelayFunc: func(int, error, *asynq.Task) time.Duration { return time.Second },
	})
	fmt.Println("ready")
	return server.Run(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		return noteReceipt(receipts, task, task.Headers()["payonce-key"])
	}))
}

func noteReceipt(log io.Writer, task *asynq.Task, key string) error {
	_, err := fmt.Fprintln(log, string(task.Payload()), key)
	return err
}
