-- Finds each account's next jobs, however long another's backlog is. The || '' keeps
-- statements about one state, the previous release's too, from choosing this index.
CREATE INDEX ON payonce.jobs (lane, account_key, due_at) WHERE state || '' IN ('waiting', 'queued');

-- dispatch_jobs for the jobs that are due since a time. While a long transaction
-- keeps finished jobs in the index, that bound steps over them. It returns a row for
-- each dispatch, and a last one with the due time of the oldest job not yet started.
CREATE FUNCTION payonce.dispatch_since(
    of_lane text, due_since timestamptz, due_by timestamptz, window_size integer, batch_size integer, lease_prefix text)
RETURNS TABLE (job_lease text, job_ids bigint[], oldest timestamptz)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    room          integer;
    oldest_queued timestamptz;
    due           bigint[];
BEGIN
    SELECT window_size - count(*), min(due_at) INTO room, oldest_queued
    FROM payonce.jobs WHERE state = 'queued' AND lane = of_lane AND due_at >= due_since;
    oldest_queued := least(oldest_queued, (
        SELECT due_at FROM payonce.jobs WHERE state = 'waiting' AND lane = of_lane AND due_at >= due_since ORDER BY due_at LIMIT 1));
    IF room > 0 AND oldest_queued <= due_by THEN
        due := ARRAY(
            SELECT id FROM payonce.jobs WHERE state = 'waiting' AND lane = of_lane AND due_at BETWEEN oldest_queued AND due_by
            ORDER BY due_at LIMIT room FOR UPDATE SKIP LOCKED);
        FOR head IN 1 .. cardinality(due) BY batch_size LOOP
            job_lease := lease_prefix || head;
            job_ids := due[head : head + batch_size - 1];
            UPDATE payonce.jobs SET state = 'queued', leased_at = now(), lease = job_lease WHERE id = ANY (job_ids);
            RETURN NEXT;
        END LOOP;
    END IF;
    RETURN QUERY SELECT '', '{}'::bigint[], oldest_queued;
END $$;

-- Returns the oldest overdue jobs of the accounts after a key, in the order of their
-- keys, and no job for an account that has none or is skipped.
CREATE FUNCTION payonce.next_in_turn(
    of_lane text, after_key text, skipped text[], due_since timestamptz, due_by timestamptz, most_accounts integer, most_jobs integer)
RETURNS TABLE (of_account text, job_ids bigint[])
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    of_account := after_key;
    FOR visit IN 1 .. most_accounts LOOP
        SELECT account_key INTO of_account FROM payonce.jobs
        WHERE state || '' IN ('waiting', 'queued') AND lane = of_lane AND account_key > of_account AND due_at >= due_since
        ORDER BY account_key LIMIT 1;
        EXIT WHEN NOT FOUND;
        job_ids := ARRAY(
            SELECT id FROM payonce.jobs
            WHERE state || '' IN ('waiting', 'queued') AND lane = of_lane AND account_key = of_account
              AND due_at BETWEEN due_since AND due_by AND of_account <> ALL (skipped)
            ORDER BY due_at LIMIT most_jobs);
        RETURN NEXT;
    END LOOP;
END $$;
