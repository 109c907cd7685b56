package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
)

type doctorJSON struct {
	Status   severity  `json:"status"`
	Findings []finding `json:"findings"`
}

func (s *session) doctorCommand() *cobra.Command {
	var strict bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation's health",
		Long: `Check the schema, durability settings, workers, backlog, clocks, providers,
webhook secrets, open cases, payments that have lost their job and, given
REDIS_URL, Redis's eviction policy. Each finding says what to do. It changes
nothing.

A problem means that payments are stuck or at risk, and exits with 6. A warning
exits with 0, unless --strict is given.`,
		Example: "  payonce doctor\n  payonce doctor --strict --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			findings, err := s.examineDatabase(command.Context())
			if err != nil {
				return err
			}
			findings = append(findings, s.examineRedis(command.Context()))
			// A check that was cut short says nothing about the installation.
			if err := command.Context().Err(); err != nil {
				return err
			}
			return s.reportFindings(findings, strict)
		},
	}
	command.Flags().BoolVar(&strict, "strict", false, "exit with 6 on a warning too")
	s.addJSONFlag(command)
	return command
}

func (s *session) examineDatabase(ctx context.Context) ([]finding, error) {
	client, err := s.open(ctx)
	if err != nil && exitCode(err) == exitDatabase {
		return []finding{openFinding(err)}, nil
	} else if err != nil {
		return nil, err
	}
	defer client.Close()
	health, err := client.Health(ctx)
	if err != nil {
		return nil, err
	}
	inspection, err := client.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	return append(diagnose(health, s.schemaName()), strandedFinding(inspection), mismatchFinding(inspection)), nil
}

func (s *session) reportFindings(findings []finding, strict bool) error {
	worst := severityOK
	for _, level := range []severity{severityWarning, severityProblem} {
		if slices.ContainsFunc(findings, func(f finding) bool { return f.Status == level }) {
			worst = level
		}
	}
	if s.json {
		printJSON(s.stdout, doctorJSON{Status: worst, Findings: findings})
	} else {
		for _, f := range findings {
			s.stdout.line("%-8s %-11s %s", f.Status, f.Check, f.Detail)
			if f.Advice != "" {
				s.stdout.line("%-20s -> %s", "", f.Advice)
			}
		}
	}
	if worst == severityProblem || (strict && worst == severityWarning) {
		return fail(exitUnhealthy, "the installation has a %s", worst)
	}
	return nil
}
