package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary play the benchmark's child processes.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == childName {
		cmd := Command(nil)
		cmd.SetArgs(os.Args[1:])
		if cmd.Execute() != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func execute(t *testing.T, args ...string) (output []byte, progress string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := Command(func(_ context.Context, url string) string { return url + "\n" })
	cmd.SetArgs(args)
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	err = cmd.ExecuteContext(t.Context())
	return stdout.Bytes(), stderr.String(), err
}

func TestDefaultBenchmarkAsJSON(t *testing.T) {
	t.Setenv("DATABASE_URL", "not a database")
	output, progress, err := execute(t, "--json", "--rounds=2", "--requests=180")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)1 of 2  payonce.*1 of 2  baseline.*2 of 2  baseline.*2 of 2  payonce`, progress)

	var top map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(output, &top))
	var details struct {
		Machine  machine
		Sections []section
	}
	require.NoError(t, json.Unmarshal(output, &details))
	assert.NotEmpty(t, details.Machine.Postgres)
	assert.NotEmpty(t, details.Machine.Redis)
	require.Len(t, details.Sections, 2)

	var names []string
	for _, f := range details.Sections[0].Figures {
		names = append(names, f.Name)
		var value float64
		require.NoError(t, json.Unmarshal(top[f.Name], &value), f.Name)
		require.Len(t, f.Sides, 2)
		assert.InEpsilon(t, float64(f.Sides[0]/f.Sides[1]), value, 1e-9, f.Name)
		assert.NotNil(t, f.Target, f.Name)
	}
	assert.Equal(t, []string{"ack_ratio", "p99_ratio", "settle_ratio", "solo_ratio"}, names)
}

func TestStartCostsTwoCommits(t *testing.T) {
	output, _, err := execute(t, "--json", "--checkout", "--requests=100")
	require.NoError(t, err)
	var figures struct {
		Commits float64 `json:"start_commits"`
	}
	require.NoError(t, json.Unmarshal(output, &figures))
	assert.EqualValues(t, 2, figures.Commits)
}

func TestBadSizeIsRefused(t *testing.T) {
	_, _, err := execute(t, "--rounds=0")
	require.EqualError(t, err, "--rounds must be from 1 to 100")
}

func TestVerificationCatchesWrongResults(t *testing.T) {
	ctx, abort := context.WithCancelCause(t.Context())
	defer abort(nil)
	l := &lab{options: options{baselinePool: 8}, progress: io.Discard, childArgs: []string{childName}, abort: abort}
	defer func() { assert.NoError(t, l.close()) }()
	require.NoError(t, l.open(ctx))
	webhooks, err := l.wave.batch(18)
	require.NoError(t, err)
	require.Equal(t, 16, webhooks.payments)

	for _, s := range []side{payonceSide, baselineSide} {
		t.Run(s.name, func(t *testing.T) {
			r, err := l.freshRig(ctx, s, l.wave)
			require.NoError(t, err)
			defer r.stop()
			_, err = r.start(ctx, s.worker)
			require.NoError(t, err)
			_, err = r.settle(ctx, webhooks, 4)
			require.NoError(t, err)
			require.NoError(t, r.verify(ctx, 16))

			for _, damage := range []struct{ statement, seen string }{
				{`INSERT INTO credits (transaction_id, reference, amount) SELECT transaction_id, reference, amount FROM credits LIMIT 1`, "Credits:17 CreditedPayments:16"},
				{`DELETE FROM credits WHERE id = (SELECT max(min) FROM (SELECT min(id) FROM credits GROUP BY transaction_id HAVING count(*) = 1) once)`, "Credits:16 CreditedPayments:15"},
				{`DELETE FROM ` + s.name + `.audit_log WHERE verdict = 'duplicate'`, "AuditRows:16"},
			} {
				require.NoError(t, r.db.execAll(ctx, damage.statement))
				require.ErrorContains(t, r.verify(ctx, 16), damage.seen)
			}

			unsigned := batch{requests: [][]byte{serialise(signedAccount, nil, []byte("{}"))}}
			o, err := r.send(ctx, unsigned, 1)
			require.ErrorContains(t, err, "only 0 of 1 webhooks were answered 200")
			assert.Equal(t, 1, o.count(http.StatusUnauthorized))
		})
	}

	t.Run("a process that dies ends the run", func(t *testing.T) {
		r, err := l.freshRig(ctx, payonceSide, l.wave)
		require.NoError(t, err)
		defer r.stop()
		r.receiver.kill()
		<-r.receiver.ended
		assert.ErrorContains(t, context.Cause(ctx), "the payonce-receiver ended")
	})
}
