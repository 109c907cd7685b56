package store

import (
	"context"
	"time"
)

// JobCase tells the app of a case. Its target is an announcement.
const JobCase = "case"

// SilentTask is the TargetID of a task that OnCase added. Its death is not
// announced, or a broken mail service would make cases without end.
const SilentTask = -1

// AnnounceCases gives a job to a batch of the open cases that have had none, and
// returns how many. It reads the cases themselves, so it covers every kind,
// whichever program opened it.
func (q Queries) AnnounceCases(ctx context.Context, now time.Time, batch int) (int64, error) {
	return q.exec(ctx, `
		WITH open AS MATERIALIZED (
			SELECT origin, row_id, opening, account_key, account, transaction_id, reference, since FROM `+allCases+` c WHERE NOT silent
		), closed AS (
			DELETE FROM payonce.announcements WHERE id = ANY (ARRAY(
				SELECT id FROM payonce.announcements
				WHERE (origin, row_id, opening) IN (SELECT origin, row_id, opening FROM payonce.announcements EXCEPT SELECT origin, row_id, opening FROM open)
				FOR UPDATE SKIP LOCKED))
		), announced AS (
			INSERT INTO payonce.announcements (origin, row_id, opening)
			SELECT origin, row_id, opening FROM open EXCEPT SELECT origin, row_id, opening FROM payonce.announcements
			ORDER BY 1, 2 LIMIT ?1
			ON CONFLICT DO NOTHING
			RETURNING *
		)
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT ?2, ?3, id, account_key, account, transaction_id, reference, ?0
		FROM announced JOIN open USING (origin, row_id, opening) ORDER BY since`, now, batch, JobCase, LaneEvents)
}

// AnnouncedCase returns an announcement's case, if that is still open.
func (q Queries) AnnouncedCase(ctx context.Context, id int64) (Case, bool, error) {
	type announcement struct {
		Origin  string
		RowID   int64
		Opening string
	}
	a, found, err := first[announcement](ctx, q.raw(`SELECT origin, row_id, opening FROM payonce.announcements WHERE id = ?`, id))
	if !found {
		return Case{}, false, err
	}
	return first[Case](ctx, q.raw(selectCases+` WHERE origin = ? AND row_id = ? AND opening = ?`, a.Origin, a.RowID, a.Opening))
}

// ForgetAnnouncement lets a case be announced again, should it be open.
func (q Queries) ForgetAnnouncement(ctx context.Context, c Case) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.announcements WHERE origin = ? AND row_id = ?`, c.Origin, c.RowID)
	return err
}
