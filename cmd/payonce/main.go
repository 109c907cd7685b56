// Command payonce is the operator's tool for a payonce installation. Run
// "payonce help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // --time-zone must work in an image that has no zone files

	"github.com/payonce/payonce/cmd/payonce/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The default action comes back, so that a second signal ends a command that is stuck.
	context.AfterFunc(ctx, stop)
	code := cli.Run(ctx, cli.Process{Args: os.Args[1:], Getenv: os.Getenv, Stdout: os.Stdout, Stderr: os.Stderr})
	stop()
	os.Exit(code)
}
