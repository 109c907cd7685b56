package cli

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/cmd/payonce/internal/scaffold"
)

type newAdapterJSON struct {
	Folder string   `json:"folder"`
	Module string   `json:"module"`
	Files  []string `json:"files"`
}

func (s *session) newAdapterCommand() *cobra.Command {
	var module string
	command := &cobra.Command{
		Use:   "new-adapter <name>",
		Short: "Write a Go module for another provider",
		Long: `Write a Go module in a new folder <name>: an adapter, its simulator, its tests, and
cmd/payonce, a build of this command that knows it. It works as it is, on a made-up
protocol, and its README lists the places to edit.`,
		Example: `  payonce new-adapter fedapay --module example.com/shop/fedapay`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return s.newAdapter(args[0], module) },
	}
	command.Flags().StringVar(&module, "module", "", "the new module's `path`")
	cobra.CheckErr(command.MarkFlagRequired("module"))
	s.addJSONFlag(command)
	return command
}

func (s *session) newAdapter(name, module string) error {
	if slices.Contains(s.catalogue.Names(), name) {
		return fail(exitUsage, "there is already a protocol named %s", name)
	}
	files, err := scaffold.Render(name, module)
	if err != nil {
		return exitError{exitUsage, err}
	}
	if err := scaffold.Write(name, files); errors.Is(err, fs.ErrExist) {
		return fail(exitUsage, "%s already exists here, and was left as it is", name)
	} else if err != nil {
		return err
	}
	if s.json {
		printJSON(s.stdout, newAdapterJSON{name, module, mapped(files, func(f scaffold.File) string { return f.Path })})
		return nil
	}
	s.stdout.line("Wrote %s in %s. Its README has the steps. To begin:", count(len(files), "file"), name)
	s.stdout.line("  cd %s && go mod tidy && go test ./...", name)
	s.stdout.line("  go run ./cmd/payonce serve --sandbox")
	return nil
}
