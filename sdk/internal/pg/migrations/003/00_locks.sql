DO $$
DECLARE
    hosts text := (SELECT string_agg(DISTINCT coalesce(nullif(host, ''), id), ', ') FROM payonce.workers WHERE seen_at > now() - interval '15 seconds');
BEGIN
    IF hosts IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = 'a worker of an earlier release is running',
            DETAIL = format('on %s: stop the old processes, and migrate again. One that was killed counts as alive for 15 seconds', hosts);
    END IF;
END $$;

-- An older process may have been missed. Locking in the order that it does avoids a deadlock.
LOCK TABLE payonce.processed_events IN SHARE MODE;
LOCK TABLE payonce.jobs, payonce.payments, payonce.declarations, payonce.check_requests, payonce.checks, payonce.audit_log;
