package pg

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARowOfAStatementThatDidNotCommitIsAnError(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	run := func(query string) { require.NoError(t, pool.Query(query).Run(t.Context())) }
	const ending = `CREATE OR REPLACE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS `
	run(`CREATE TABLE kept (n int)`)
	run(ending + `$$ BEGIN RETURN NULL; END $$`)
	run(`CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON kept INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit()`)

	for cause, body := range map[string]string{
		"the disk is full":       `$$ BEGIN RAISE 'the disk is full'; END $$`,
		"terminating connection": `$$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END $$`,
	} {
		run(ending + body)
		for way, statement := range map[string]func(string, ...Source) Statement{"pasted": pool.Query, "prepared": pool.Bound} {
			for into, dest := range map[string]any{"a variable": new(int), "a struct": new(struct{ N int }), "a slice": new([]int)} {
				err := statement(`INSERT INTO kept VALUES (@n) RETURNING n`, Args{"n": 1}).Scan(t.Context(), dest)
				require.ErrorContains(t, err, cause, "%s, into %s", way, into)
			}
		}
	}
}
