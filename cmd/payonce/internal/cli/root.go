// Package cli holds the commands of payonce. They use only the SDK's public API.
package cli

import (
	"context"
	"io"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/cmd/payonce/bench"
)

// Process is all that a command sees of the outside.
type Process struct {
	Args           []string
	Getenv         func(name string) string
	Environ        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Catalogue has the protocols that this build speaks.
	Catalogue catalogue.Catalogue
}

// session is one run of one command.
type session struct {
	getenv    func(name string) string
	environ   []string
	catalogue catalogue.Catalogue

	// stdout carries the result, and stderr progress, notes and errors.
	stdout, stderr *printer

	schema         string
	connectTimeout time.Duration
	zone           zoneFlag
	json           bool

	// started tells a command's errors from those of its command line.
	started bool
}

// Run runs a command line and returns the exit code.
func Run(ctx context.Context, process Process) int {
	s := &session{getenv: process.Getenv, environ: process.Environ, catalogue: process.Catalogue, stdout: &printer{w: process.Stdout}, stderr: &printer{w: process.Stderr}}
	root := s.rootCommand()
	// Given nil, cobra would read os.Args.
	root.SetArgs(append([]string{}, process.Args...))
	root.SetIn(process.Stdin)
	root.SetOut(process.Stdout)
	root.SetErr(process.Stderr)
	s.noteStart(root, process.Args)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = s.stdout.err
	}
	switch {
	case err == nil:
		return exitOK
	case !s.started:
		s.stderr.line("payonce: %s", errorText(err))
		s.stderr.line("See %s --help.", command.CommandPath())
		return exitUsage
	case ctx.Err() != nil && exitCode(err) != exitUnhealthy:
		s.stderr.line("payonce: interrupted: %s", errorText(err))
		return exitInterrupted
	default:
		s.stderr.line("payonce: %s", errorText(err))
		return exitCode(err)
	}
}

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "payonce",
		Short: "Look after a payonce installation",
		Long: `Look after a payonce installation: find a payment, put it right, export the books.

It needs only DATABASE_URL. What takes a provider's credentials or the app's
handlers, it asks the workers to do.

` + exitCodeHelp,
		Example: `  payonce show ORD-1042     # "I paid and got nothing"
  payonce list cases        # what needs a person
  payonce doctor            # is the installation healthy?`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}

	flags := root.PersistentFlags()
	flags.StringVar(&s.schema, "schema", "", `Postgres schema of the installation (default $PAYONCE_SCHEMA, or "payonce")`)
	flags.DurationVar(&s.connectTimeout, "connect-timeout", 3*time.Second, "how long to wait for a server")
	s.zone.Location = time.UTC
	flags.Var(&s.zone, "time-zone", "zone of the days given and the times shown, such as Africa/Porto-Novo")
	completeFlag(root, "time-zone", cobra.FixedCompletions(commonZones, cobra.ShellCompDirectiveNoFileComp))
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)

	addGroup(root, "Serve:", s.serveCommand(), s.hashPasswordCommand(), s.healthcheckCommand())
	addGroup(root, "Sell:", s.linkCommand(), s.cancelLinkCommand())
	addGroup(root, "Find:", s.findCommand(), s.showCommand(), s.listCommand(), s.exportCommand())
	addGroup(root, "Put right:", s.checkCommand(), s.releaseCommand(), s.assignCommand(), s.refundCommand(), s.retryCommand(), s.reprocessCommand(), s.dismissCommand(), s.reopenCommand())
	addGroup(root, "Keep the books:", s.reconcileCommand(), s.removeStatementCommand())
	addGroup(root, "Operate:", s.migrateCommand(), s.doctorCommand(), s.purgeCommand(), s.retireCommand(), s.simulateCommand(), s.sandboxCommand(), bench.Command(bench.Extension{}))
	addGroup(root, "Adapters:", s.newAdapterCommand(), s.firstPaymentCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func (s *session) noteStart(command *cobra.Command, line []string) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := checkFlags(command.Flags(), line); err != nil {
				return err
			}
			s.started = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		s.noteStart(child, line)
	}
}
