package cli

import (
	"context"
	"os/user"
	"slices"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

// The queues that [sdk.Backlog] names, besides those of tasks.
const (
	queueEvents = "events"
	queueChecks = "checks"
)

// decisionFlags are who acts and why, for the audit log.
type decisionFlags struct{ by, why string }

// add requires --why if it has no default.
func (d *decisionFlags) add(command *cobra.Command, defaultWhy string) {
	command.Flags().StringVar(&d.by, "by", "", "who is acting, for the audit log (default: the system's user)")
	usage := "the reason, for the audit log"
	if defaultWhy == "" {
		usage += " (required)"
	}
	command.Flags().StringVar(&d.why, "why", defaultWhy, usage)
}

func (d decisionFlags) decision() (sdk.Decision, error) {
	if d.why == "" {
		return sdk.Decision{}, fail(exitUsage, `--why is required: the audit log keeps the reason, as in --why "refunded by hand"`)
	}
	by, err := actor(d.by)
	return sdk.Decision{By: by, Why: d.why}, err
}

// actor returns the value of --by, or else the system's user.
func actor(by string) (string, error) {
	if by != "" {
		return by, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fail(exitUsage, "--by is required, as the system's user has no name: %w", err)
	}
	return current.Username, nil
}

func isServed(health sdk.Health, queue string) bool {
	return slices.ContainsFunc(health.Workers, func(w sdk.WorkerHealth) bool { return slices.Contains(w.Queues, queue) })
}

// noteIdleWorkers is only advice: the decision is committed whatever happens here.
func (s *session) noteIdleWorkers(ctx context.Context, client *sdk.Client) {
	if health, err := client.Health(ctx); err == nil && len(health.Workers) == 0 {
		s.stderr.line("No worker is alive: the work will run when one starts.")
	}
}
