package cli

import (
	"bufio"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
)

func (s *session) hashPasswordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hash-password",
		Short: "Make a password_hash for a user of serve's console",
		Long: `Read a password of at least 15 characters, from the terminal or from the first
line of standard input, and print its bcrypt hash.`,
		Example: "  payonce hash-password",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			password, err := s.readPassword(command.InOrStdin())
			if err != nil {
				return err
			}
			hash, err := signin.Hash(password)
			if err != nil {
				return fail(exitUsage, "%w", err)
			}
			s.stdout.line("%s", hash)
			return nil
		},
	}
}

func (s *session) readPassword(in io.Reader) (string, error) {
	file, isFile := in.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		lines := bufio.NewScanner(in)
		lines.Scan()
		return lines.Text(), lines.Err()
	}
	// In raw mode Ctrl-C ends the read, so the terminal gets its echo back.
	state, err := term.MakeRaw(int(file.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(file.Fd()), state) }()
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{file, s.stderr}, "")
	var typed [2]string
	for i, prompt := range []string{"Password: ", "Again: "} {
		if typed[i], err = terminal.ReadPassword(prompt); err != nil {
			return "", fail(exitInterrupted, "no password was given")
		}
	}
	if typed[0] != typed[1] {
		return "", fail(exitUsage, "the two passwords differ")
	}
	return typed[0], nil
}
