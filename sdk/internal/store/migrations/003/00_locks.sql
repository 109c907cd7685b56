-- An older process may have been missed. Locking in the order that it does avoids a deadlock.
LOCK TABLE payonce.processed_events IN SHARE MODE;
LOCK TABLE payonce.jobs, payonce.payments, payonce.declarations, payonce.check_requests, payonce.checks, payonce.audit_log;
