package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/sdk"
)

type doctorJSON struct {
	Status   severity  `json:"status"`
	Findings []finding `json:"findings"`
}

func (s *session) doctorCommand() *cobra.Command {
	var strict, probe bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation's health",
		Long: `Check the schema, storage, workers, backlog, clocks, checkouts, providers,
webhooks and their secrets, open cases, payments that have lost their job and,
given REDIS_URL, Redis's eviction policy. Each finding says what to do. It
changes nothing.

With --probe, a worker first tries each account's keys and public URL, and sends
each shop a signed test event. That moves no money.

A problem means that payments are stuck or at risk, and exits with 6. A warning
exits with 0, unless --strict is given.`,
		Example: "  payonce doctor\n  payonce doctor --probe\n  payonce doctor --strict --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			findings, err := s.examineDatabase(command.Context(), probe)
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
	command.Flags().BoolVar(&probe, "probe", false, "have the workers test the keys, the public URL and the shops")
	s.addJSONFlag(command)
	return command
}

func (s *session) examineDatabase(ctx context.Context, probe bool) ([]finding, error) {
	client, err := s.open(ctx)
	if err != nil && exitCode(err) == exitDatabase {
		return []finding{openFinding(err)}, nil
	} else if err != nil {
		return nil, err
	}
	defer client.Close()
	storage := storageFinding(client.CheckStorage(ctx))
	var probed []finding
	// A probe is asked for and answered through the database.
	if probe && storage.Status != severityProblem {
		if probed, err = probeFindings(ctx, client); err != nil {
			return nil, err
		}
	}
	health, err := client.Health(ctx)
	if err != nil {
		return nil, err
	}
	inspection, err := client.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	return withProbe(append(diagnose(health, s.schemaName()), storage, strandedFinding(inspection), mismatchFinding(inspection)), probed), nil
}

// Problems returns those that doctor would find without its slow checks, for a server to tell its operator.
func Problems(ctx context.Context, client *sdk.Client) []events.Finding {
	var findings []finding
	if health, err := client.Health(ctx); err != nil {
		findings = []finding{openFinding(err)}
	} else {
		findings = append(diagnose(health, ""), storageFinding(client.CheckStorage(ctx)))
	}
	findings = slices.DeleteFunc(findings, func(f finding) bool { return f.Status != severityProblem })
	return mapped(findings, func(f finding) events.Finding {
		return events.Finding{Check: f.Check, Detail: f.Detail, Advice: f.Advice}
	})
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
