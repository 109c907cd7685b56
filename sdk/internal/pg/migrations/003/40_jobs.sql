UPDATE payonce.jobs SET lane = 'events' WHERE lane = 'follow-ups';

-- No worker is alive, and what Redis holds is forgotten.
UPDATE payonce.jobs SET state = 'waiting', lease = '', ran_alone = false WHERE state IN ('queued', 'running');

-- An older worker that was missed must start nothing and blame nothing. These names
-- are what it needs to dispatch jobs, to take them back, and to lease or give up checks.
DROP FUNCTION payonce.dispatch_jobs, payonce.dispatch_since, payonce.next_in_turn;
ALTER TABLE payonce.workers RENAME COLUMN jobs TO held_jobs;
ALTER TABLE payonce.check_gates RENAME COLUMN next_call_at TO free_at;
ALTER TABLE payonce.check_gates RENAME COLUMN failures TO failed_calls;

-- A task is 'queued' while asynq has it, and any other job 'running' while a worker does.
ALTER TABLE payonce.jobs
    ADD COLUMN queue text COLLATE "C" NOT NULL DEFAULT '', -- a task's asynq queue, if the app named one
    ADD COLUMN line  text COLLATE "C" NOT NULL GENERATED ALWAYS AS (
        CASE WHEN queue <> '' THEN 'queue:' || queue WHEN kind IN ('close', 'refund', 'probe') THEN 'calls' ELSE lane END) STORED;
ALTER TABLE payonce.cases ADD COLUMN job_queue text NOT NULL DEFAULT '';

-- The server's events had a task type for each merchant. They now share one, and name their merchant.
CREATE FUNCTION payonce.name_merchant(lane text, payload bytea) RETURNS bytea LANGUAGE sql AS $$
    SELECT convert_to('{"merchant":' || to_json(substr(lane, 12)) || ',', 'UTF8') || substr(payload, 2)
    WHERE starts_with(lane, 'task:event:') AND substr(payload, 1, 11) = '{"id":"evt_'
$$;
UPDATE payonce.cases c SET work = 'payonce:event'
WHERE payonce.name_merchant(job_lane, job_payload) IS NOT NULL
    OR (closed_at IS NULL AND job_id IN (SELECT id FROM payonce.jobs WHERE payonce.name_merchant(lane, payload) IS NOT NULL));
UPDATE payonce.cases SET job_lane = 'task:payonce:event', job_payload = payonce.name_merchant(job_lane, job_payload)
WHERE payonce.name_merchant(job_lane, job_payload) IS NOT NULL;
UPDATE payonce.jobs SET lane = 'task:payonce:event', payload = payonce.name_merchant(lane, payload),
    last_error = replace(last_error, substr(lane, 6) || ': ', 'payonce:event: ')
WHERE payonce.name_merchant(lane, payload) IS NOT NULL;
DROP FUNCTION payonce.name_merchant;

-- Finds each account's next jobs, however long another's backlog is. The || '' keeps
-- other statements from choosing this index.
DROP INDEX payonce.jobs_lane_account_key_due_at_idx;
CREATE INDEX jobs_by_account ON payonce.jobs (line, account_key, due_at) WHERE state || '' = 'waiting';
CREATE INDEX ON payonce.jobs (due_at) WHERE queue <> '' AND state <> 'dead';

-- A task's lease is its id in asynq. That is new at each hand-over, since an archived or
-- half-lost task blocks its id. It is all that any server's context says of a task, so it
-- holds the attempts so far and the idempotency key.
CREATE FUNCTION payonce.task_id(random text, id bigint, attempts integer, task_key text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT concat_ws('-', 'payonce', random, id, attempts, task_key) $$;

-- Leases the oldest due jobs of a line, an equal number for each account from a key on.
-- While a long transaction keeps finished jobs in the index, due_since steps over them.
CREATE FUNCTION payonce.lease_jobs(
    of_line text, new_lease text, due_since timestamptz, due_by timestamptz,
    from_key text, skipped text[], most_accounts integer, most_jobs integer)
RETURNS SETOF payonce.jobs
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    of_account text;
    accounts   text[] := '{}';
    chosen     bigint[] := '{}';
BEGIN
    WHILE cardinality(accounts) < most_accounts LOOP
        SELECT account_key INTO of_account FROM payonce.jobs
        WHERE state || '' = 'waiting' AND line = of_line
          AND account_key >= from_key AND due_at BETWEEN due_since AND due_by
        ORDER BY account_key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF of_account <> ALL (skipped) THEN
            accounts := accounts || of_account;
        END IF;
        from_key := of_account || chr(1);
    END LOOP;

    FOREACH of_account IN ARRAY accounts LOOP
        chosen := chosen || ARRAY(
            SELECT id FROM payonce.jobs
            WHERE state || '' = 'waiting' AND line = of_line
              AND account_key = of_account AND due_at BETWEEN due_since AND due_by
            ORDER BY due_at LIMIT greatest(most_jobs / (cardinality(accounts) + cardinality(skipped)), 1)
            FOR UPDATE SKIP LOCKED);
    END LOOP;

    IF cardinality(chosen) > 0 THEN
        -- A lease that a crash undoes completes nothing, so it need not wait for the disk.
        PERFORM set_config('synchronous_commit', 'off', true);
        RETURN QUERY
            UPDATE payonce.jobs SET state = CASE kind WHEN 'task' THEN 'queued' ELSE 'running' END,
                lease = CASE kind WHEN 'task' THEN payonce.task_id(new_lease, id, attempts, task_key) ELSE new_lease END,
                leased_at = now(), ran_alone = false
            WHERE id = ANY (chosen) RETURNING *;
    END IF;
END $$;

-- These tell a session that it has added work, whatever its statement was. Its process
-- wakes the workers once the transaction has ended. INFO reaches every client, and no log.
-- A look at the new rows would cost more than a needless wake-up.
CREATE FUNCTION payonce.report_jobs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE INFO USING ERRCODE = 'PW001', MESSAGE = 'jobs';
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON payonce.jobs FOR EACH STATEMENT EXECUTE FUNCTION payonce.report_jobs();
CREATE TRIGGER revived AFTER UPDATE OF state ON payonce.jobs
    FOR EACH ROW WHEN (OLD.state <> 'waiting' AND NEW.state = 'waiting') EXECUTE FUNCTION payonce.report_jobs();

CREATE FUNCTION payonce.report_check_requests() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM added) THEN
        RAISE INFO USING ERRCODE = 'PW001', MESSAGE = 'checks';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON payonce.check_requests REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION payonce.report_check_requests();

-- A check is due again at once if a request came during its call.
CREATE FUNCTION payonce.report_check() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE INFO USING ERRCODE = 'PW001', MESSAGE = 'checks';
    RETURN NULL;
END $$;
CREATE TRIGGER due_again AFTER UPDATE OF lease ON payonce.checks
    FOR EACH ROW WHEN (NEW.lease = '' AND NEW.due_at < now() + interval '1 second') EXECUTE FUNCTION payonce.report_check();
