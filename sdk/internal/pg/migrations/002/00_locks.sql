-- Programs of the previous release are running. Locking in the order that they do
-- avoids deadlocks, and the timeout keeps their webhooks from waiting too long.
SET LOCAL lock_timeout = '2s';
LOCK TABLE payonce.processed_events IN SHARE MODE;
LOCK TABLE payonce.jobs, payonce.payments, payonce.declarations, payonce.check_requests, payonce.checks, payonce.audit_log;
