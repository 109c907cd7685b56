package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/sdk"
)

func TestDiagnose(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(h *sdk.Health){
		"warning: this machine is 5s behind Postgres":   func(h *sdk.Health) { h.ClockSkew = -5 * time.Second },
		"problem: app-1 is 6m0s ahead of Postgres":      func(h *sdk.Health) { h.Workers[0].ClockSkew = 6 * time.Minute },
		"warning: events: 3 due, the oldest for 2m0s":   func(h *sdk.Health) { h.Backlogs[0].Age = 2 * time.Minute },
		"problem: events: 3 due, the oldest for 1h0m0s": func(h *sdk.Health) { h.Backlogs[0].Age = time.Hour },
		"problem: task:sms: 3 due, the oldest for 1s, and no live worker serves this queue": func(h *sdk.Health) {
			h.Backlogs[0].Queue = "task:sms"
		},
		"problem: wave: the last 25 webhooks were refused, since 0001-01-01T00:00:00Z: no": func(h *sdk.Health) {
			h.WrongSecrets = []sdk.WrongSecret{{Account: "wave", Refused: 25, LastCause: "no"}}
		},
		"warning: wave, with 2 payments waiting: timeout": func(h *sdk.Health) {
			h.FailingAccounts = []sdk.FailingAccount{{Account: "wave", Checks: 2, LastError: "timeout"}}
		},
	} {
		health := sdk.Health{
			SchemaVersion: 1, Durable: true,
			Workers:  []sdk.WorkerHealth{{Host: "app-1", Queues: []string{queueEvents, queueChecks}}},
			Backlogs: []sdk.Backlog{{Queue: queueEvents, Size: 3, Age: time.Second}},
		}
		spoil(&health)
		var got []string
		for _, f := range diagnose(health, "payonce") {
			if f.Status != severityOK {
				got = append(got, string(f.Status)+": "+f.Detail)
				assert.NotEmpty(t, f.Advice)
			}
		}
		assert.Equal(t, []string{want}, got)
	}
}

func TestAccountsBeyondTheWorstAreOneLine(t *testing.T) {
	t.Parallel()
	findings := providerFindings(sdk.Health{FailingAccounts: make([]sdk.FailingAccount, 10), FailingCount: 10_000})
	assert.Len(t, findings, 11)
	assert.Equal(t, "and 9990 more, of 10000 accounts in all", findings[10].Detail)

	findings = diagnosisFindings(sdk.Health{Diagnoses: make([]sdk.Diagnosis, 10), DiagnosisCount: 25})
	assert.Equal(t, "and 15 more, of this check or a less urgent one", findings[10].Detail)
}
