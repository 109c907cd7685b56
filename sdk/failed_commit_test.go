package sdk_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// Postgres sends a statement's rows before it commits, and may crash in between.
func TestNothingIsAcknowledgedWhoseCommitFailed(t *testing.T) {
	t.Parallel()
	// Behind a pooler, unsuitable settings give each statement a transaction of its own.
	for name, settings := range map[string][]string{"default settings": nil, "corrected settings": {`SET array_nulls = off`}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directAndPooled(t, func(t *testing.T, r *rig) {
				r.alterDatabase(settings...)
				client := r.open()
				r.exec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the commit failed'; END $$`)
				for _, table := range []string{"declarations", "processed_events"} {
					r.exec(`CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON payonce.` + table + ` INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()`)
				}
				declaration := sdk.Declaration{Account: "a", TransactionID: "T1", Reference: "order", Amount: sdk.XOF(5000)}
				require.ErrorContains(t, client.Expect(t.Context(), declaration), "the commit failed")
				require.Equal(t, http.StatusServiceUnavailable, send(client, "a", paid("T1", "order")))

				r.exec(`DROP FUNCTION fail CASCADE`)
				require.NoError(t, client.Expect(t.Context(), declaration))
				require.Equal(t, http.StatusOK, send(client, "a", paid("T1", "order")))
				require.Equal(t, 1, r.count(`payonce.declarations`))
				require.Equal(t, 1, r.count(`payonce.payments`))
			})
		})
	}
}
