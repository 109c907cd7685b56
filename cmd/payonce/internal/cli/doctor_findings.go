package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
)

type severity string

const (
	severityOK      severity = "ok"
	severitySkipped severity = "skipped"
	severityWarning severity = "warning"
	severityProblem severity = "problem"
)

const (
	// Work that is lost with a worker or with Redis runs again within 30 s, so less is no sign.
	slowBacklog  = time.Minute
	stuckBacklog = 10 * time.Minute

	// Signed webhooks are refused from 5 minutes of skew.
	noticeableSkew = 2 * time.Second
	dangerousSkew  = time.Minute
)

type finding struct {
	Check  string   `json:"check"`
	Status severity `json:"status"`
	Detail string   `json:"detail"`
	Advice string   `json:"advice"`
}

func openFinding(err error) finding {
	if errors.Is(err, sdk.ErrSchemaOutdated) || errors.Is(err, sdk.ErrSchemaTooNew) {
		detail, advice, _ := strings.Cut(errorText(err), "; ")
		return finding{"schema", severityProblem, detail, advice}
	}
	return finding{"database", severityProblem, errorText(err), "check DATABASE_URL and that Postgres is up; while the app cannot reach it, webhooks are answered 503"}
}

func diagnose(h sdk.Health, schema string) []finding {
	return slices.Concat(
		[]finding{{"schema", severityOK, fmt.Sprintf("%s is at version %d", schema, h.SchemaVersion), ""}, durabilityFinding(h), workersFinding(h)},
		backlogFindings(h), clockFindings(h), providerFindings(h),
		withRest(mapped(h.FailingLedgers, ledgerFinding), h.FailingLedgerCount),
		withRest(mapped(h.FailingTasks, failingTasksFinding), h.FailingTaskCount),
		withRest(mapped(h.UnloadedAccounts, unloadedFinding), h.UnloadedCount), secretFindings(h),
		diagnosisFindings(h), []finding{casesFinding(h)},
	)
}

func durabilityFinding(h sdk.Health) finding {
	if !h.Durable {
		return finding{"durability", severityProblem, "fsync or synchronous_commit is off: a crash of Postgres can lose a payment that was answered 200",
			"turn both on for the server, this database and the app's role"}
	}
	return finding{"durability", severityOK, "fsync and synchronous_commit are on", ""}
}

func workersFinding(h sdk.Health) finding {
	hosts := slices.Compact(slices.Sorted(slices.Values(mapped(h.Workers, func(w sdk.WorkerHealth) string { return w.Host }))))
	switch {
	case len(h.Workers) == 0:
		return finding{"workers", severityProblem, "no worker is alive: payments are stored, and not credited", "start a worker on this database and schema, or read why it stopped"}
	case !isServed(h, queueEvents):
		return finding{"workers", severityProblem, "no live worker has a success handler: payments are stored, and not credited", "start a worker that has OnSuccess"}
	default:
		return finding{"workers", severityOK, fmt.Sprintf("%d seen lately, on %s", len(h.Workers), strings.Join(hosts, ", ")), ""}
	}
}

func backlogFindings(h sdk.Health) []finding {
	if len(h.Backlogs) == 0 {
		return []finding{{"backlog", severityOK, "no work is waiting", ""}}
	}
	return mapped(h.Backlogs, func(b sdk.Backlog) finding {
		f := finding{"backlog", severityOK, fmt.Sprintf("%s: %d due, the oldest for %s", b.Queue, b.Size, b.Age.Round(time.Second)), ""}
		taskType, isTask := strings.CutPrefix(b.Queue, "task:")
		queue, isNamed := strings.CutPrefix(b.Queue, "queue:")
		switch {
		case isNamed && !isServed(h, "queues"):
			f.Status, f.Detail, f.Advice = severityProblem, f.Detail+", and no live worker hands them to Redis", "give a worker a RedisURL"
		case !isNamed && !isServed(h, b.Queue):
			f.Status, f.Detail, f.Advice = severityProblem, f.Detail+", and no live worker serves this queue", "start a worker that has OnSuccess"
			if isTask {
				f.Advice = fmt.Sprintf("start a worker that has %q in its Tasks", taskType)
			}
		case b.Age >= slowBacklog:
			f.Status, f.Advice = severityWarning, "look for slow handlers, or add workers"
			if isTask {
				f.Advice = "check that the workers reach Redis; then look for slow tasks, or add workers"
			}
			if isNamed {
				f.Advice = fmt.Sprintf("check that an asynq server on the workers' Redis serves the queue %q", queue)
			}
			if b.Queue == queueChecks {
				f.Advice = "check that the workers have every account and that no provider is failing; then raise ChecksPerSecond"
			}
			if b.Age >= stuckBacklog {
				f.Status = severityProblem
			}
		}
		return f
	})
}

func clockFindings(h sdk.Health) []finding {
	var findings []finding
	for _, clock := range append([]sdk.WorkerHealth{{Host: "this machine", ClockSkew: h.ClockSkew}}, h.Workers...) {
		skew, direction, status := clock.ClockSkew.Abs(), "ahead of", severityWarning
		if skew < noticeableSkew {
			continue
		}
		if clock.ClockSkew < 0 {
			direction = "behind"
		}
		if skew >= dangerousSkew {
			status = severityProblem
		}
		findings = append(findings, finding{"clock", status, fmt.Sprintf("%s is %s %s Postgres", clock.Host, skew.Round(time.Second), direction),
			"run NTP on both; a skewed clock shifts retries, and makes signed webhooks look stale"})
	}
	if len(findings) == 0 {
		return []finding{{"clock", severityOK, fmt.Sprintf("this machine and the workers are within %s of Postgres", noticeableSkew), ""}}
	}
	return findings
}

func providerFindings(h sdk.Health) []finding {
	if len(h.FailingAccounts) == 0 {
		return []finding{{"providers", severityOK, "no account's status calls are failing", ""}}
	}
	return withRest(mapped(h.FailingAccounts, func(a sdk.FailingAccount) finding {
		detail := fmt.Sprintf("%s, with %s waiting: %s", a.Account, count(a.Checks, "payment"), a.LastError)
		if a.CredentialsRefused {
			return finding{"credentials", severityProblem, detail, "fix the account's keys or the provider's list of allowed addresses, and restart the workers; checks resume by themselves"}
		}
		return finding{"providers", severityWarning, detail, "check the workers' network and the provider's status; checks resume by themselves"}
	}), h.FailingCount)
}

// withRest adds one line for the accounts beyond the worst few.
func withRest(worst []finding, all int) []finding {
	if all <= len(worst) {
		return worst
	}
	last := worst[len(worst)-1]
	return append(worst, finding{last.Check, last.Status, fmt.Sprintf("and %d more, of %d accounts in all", all-len(worst), all),
		"look for a cause that they share; the next worst are named as these are put right"})
}

func secretFindings(h sdk.Health) []finding {
	if len(h.WrongSecrets) == 0 {
		return []finding{{"secrets", severityOK, "no account's webhooks are all being refused", ""}}
	}
	return withRest(mapped(h.WrongSecrets, func(w sdk.WrongSecret) finding {
		refused := fmt.Sprintf("the last %d webhooks were", w.Refused)
		if w.Refused == 1 {
			refused = "the last webhook, about a real payment, was"
		}
		return finding{"secrets", severityProblem, fmt.Sprintf("%s: %s refused, since %s: %s", w.Account, refused, w.Since.UTC().Format(time.RFC3339), w.LastCause),
			"give the account the webhook secret in the provider's dashboard, then check the payments in payonce list refused; the next authentic webhook clears this"}
	}), h.WrongSecretCount)
}

func strandedFinding(i sdk.Inspection) finding {
	if i.Stranded > 0 {
		return finding{"stranded", severityProblem, count(i.Stranded, "payment") + " without the job that would credit or show it",
			"keep a worker of this version running, which repairs them; then find out what deleted rows of the jobs table"}
	}
	return finding{"stranded", severityOK, "every payment that waits has its job", ""}
}

func mismatchFinding(i sdk.Inspection) finding {
	if i.CaseMismatches > 0 {
		return finding{"unshown", severityProblem, count(i.CaseMismatches, "row") + " where the open cases disagree with the payments, jobs and refunds that wait for a person",
			"compare payonce list cases with payonce list --state held; then find out what changed payonce's tables"}
	}
	return finding{"unshown", severityOK, "all that waits for a person has its case", ""}
}

func ledgerFinding(a sdk.FailingAccount) finding {
	f := finding{"ledgers", severityWarning, fmt.Sprintf("the ledger of %s cannot be read: %s", a.Account, a.LastError),
		"declared payments are still polled; money without an order is found once it can be read again"}
	if a.CredentialsRefused {
		f.Status = severityProblem
	}
	return f
}

func unloadedFinding(a sdk.UnloadedAccount) finding {
	return finding{"accounts", severityProblem, fmt.Sprintf("%s cannot be loaded: %s", a.Account, a.Error),
		"fix its config, and work resumes by itself; if it is gone for good, run payonce retire"}
}

func countsByKind(counts map[sdk.CaseKind]int) string {
	var open []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > 0 {
			open = append(open, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return strings.Join(open, ", ")
}

func casesFinding(h sdk.Health) finding {
	if open := countsByKind(h.Cases); open != "" {
		return finding{"cases", severityWarning, "waiting for a person: " + open, "run payonce list cases"}
	}
	return finding{"cases", severityOK, "nothing waits for a person", ""}
}
