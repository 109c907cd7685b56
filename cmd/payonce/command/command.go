// Package command is the payonce command, for a build that adds adapters of its own:
//
//	func main() { command.Main(demopaytest.Protocols()...) }
//
// Every subcommand, the server's file and the console then know them.
package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // --time-zone must work in an image that has no zone files

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/cmd/payonce/internal/cli"
)

// Main runs the command line with the built-in protocols and these, and exits. A
// protocol that is incomplete, or whose name is taken, exits 2.
func Main(added ...plugin.Protocol) {
	protocols, err := catalogue.New(added...)
	if err != nil {
		fmt.Fprintln(os.Stderr, "payonce:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The default action comes back, so that a second signal ends a command that is stuck.
	context.AfterFunc(ctx, stop)
	code := cli.Run(ctx, cli.Process{Args: os.Args[1:], Getenv: os.Getenv, Environ: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr, Catalogue: protocols})
	stop()
	os.Exit(code)
}
