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
		cmd := Command(Extension{})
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
	cmd := Command(Extension{})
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
		Sections []Section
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

func TestOtherComparisonsGiveTheirFigures(t *testing.T) {
	output, _, err := execute(t, "--json", "--tuned", "--started", "--idle", "--rounds=1", "--requests=100", "--samples=1", "--duration=200ms")
	require.NoError(t, err)
	var top map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(output, &top))
	assert.NotContains(t, top, "ack_ratio")
	for _, name := range []string{"tuned_settle_ratio", "started_settle_ratio", "idle_median_ms", "idle_p95_ms"} {
		var value float64
		require.NoError(t, json.Unmarshal(top[name], &value), name)
		assert.Positive(t, value, name)
	}
}

func TestBadSizeIsRefused(t *testing.T) {
	_, _, err := execute(t, "--rounds=0")
	require.EqualError(t, err, "--rounds must be from 1 to 100")
}

func TestVerificationCatchesWrongResults(t *testing.T) {
	ctx, abort := context.WithCancelCause(t.Context())
	defer abort(nil)
	l := &Lab{options: options{baselinePool: 8}, progress: io.Discard, childArgs: []string{childName}, abort: abort}
	defer func() { assert.NoError(t, l.close()) }()
	require.NoError(t, l.open(ctx))
	webhooks, err := l.Wave.Batch(18)
	require.NoError(t, err)
	require.Equal(t, 16, webhooks.Payments)

	for _, s := range []Side{PayonceSide, baselineSide} {
		t.Run(s.Name, func(t *testing.T) {
			r, err := l.FreshRig(ctx, s, l.Wave)
			require.NoError(t, err)
			defer r.Stop()
			_, err = r.Start(ctx, s.Worker)
			require.NoError(t, err)
			_, err = r.Settle(ctx, webhooks, 4)
			require.NoError(t, err)
			require.NoError(t, r.Verify(ctx, 16))

			for _, damage := range []struct{ statement, seen string }{
				{`INSERT INTO credits (transaction_id, reference, amount) SELECT transaction_id, reference, amount FROM credits LIMIT 1`, "Credits:17 CreditedPayments:16"},
				{`DELETE FROM credits WHERE id = (SELECT max(min) FROM (SELECT min(id) FROM credits GROUP BY transaction_id HAVING count(*) = 1) once)`, "Credits:16 CreditedPayments:15"},
				{`DELETE FROM ` + s.Name + `.audit_log WHERE verdict = 'duplicate'`, "AuditRows:16"},
			} {
				require.NoError(t, r.DB.ExecAll(ctx, damage.statement))
				require.ErrorContains(t, r.Verify(ctx, 16), damage.seen)
			}

			unsigned := Batch{Requests: [][]byte{Serialise(SignedAccount, nil, []byte("{}"))}}
			o, err := r.Send(ctx, unsigned, 1)
			require.ErrorContains(t, err, "only 0 of 1 webhooks were answered 200")
			assert.Equal(t, 1, o.Count(http.StatusUnauthorized))
		})
	}

	t.Run("a process that dies ends the run", func(t *testing.T) {
		r, err := l.FreshRig(ctx, PayonceSide, l.Wave)
		require.NoError(t, err)
		defer r.Stop()
		r.Receiver.kill()
		<-r.Receiver.ended
		assert.ErrorContains(t, context.Cause(ctx), "the payonce-receiver ended")
	})
}
