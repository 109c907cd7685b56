-- The whole schema as the migrations leave it, for reading. They explain its columns, and
-- docs/architecture.md its tables. After changing one, write this file again:
--
--     go test . -run SchemaFile -update-schema

CREATE TABLE payonce.account_changes (
    account             text COLLATE "C" NOT NULL,
    mark                text NOT NULL,
    changed_at          timestamptz NOT NULL,
    PRIMARY KEY (account)
);
CREATE INDEX account_changes_changed_at_idx ON payonce.account_changes (changed_at);

CREATE TABLE payonce.account_health (
    account             text COLLATE "C" NOT NULL,
    error               text NOT NULL,
    at                  timestamptz NOT NULL,
    topic               text NOT NULL DEFAULT 'config',
    verdict             text NOT NULL DEFAULT 'unavailable',
    failures            integer NOT NULL DEFAULT 1,
    host                text NOT NULL DEFAULT '',
    reference           text NOT NULL DEFAULT '',
    PRIMARY KEY (account, topic)
);

CREATE TABLE payonce.accounts (
    key                 text COLLATE "C" NOT NULL,
    name                text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    currency            text NOT NULL DEFAULT '',
    retired_at          timestamptz,
    refunds             boolean,
    names               text[] COLLATE "C" NOT NULL DEFAULT '{}'[],
    aggregator          text NOT NULL DEFAULT '',
    mode                text NOT NULL DEFAULT '',
    test                boolean NOT NULL DEFAULT false,
    PRIMARY KEY (key)
);
CREATE INDEX accounts_merchant_idx ON payonce.accounts (merchant);
CREATE INDEX accounts_names_idx ON payonce.accounts USING gin (names) WITH (fastupdate=off);

CREATE TABLE payonce.archived_audit_log (
    id                  bigint NOT NULL,
    at                  timestamptz NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    kind                text NOT NULL,
    verdict             text NOT NULL,
    detail              text NOT NULL,
    actor               text NOT NULL,
    requests            integer NOT NULL,
    method              text NOT NULL,
    target              text NOT NULL,
    client_addr         text NOT NULL,
    headers             bytea,
    body                bytea,
    body_size           integer NOT NULL,
    body_sha256         bytea,
    PRIMARY KEY (id)
);
CREATE INDEX archived_audit_log_account_key_at_kind_verdict_requests_idx ON payonce.archived_audit_log (account_key, at) INCLUDE (kind, verdict, requests);
CREATE INDEX archived_audit_log_at_idx ON payonce.archived_audit_log (at) WHERE client_addr <> '' OR body IS NOT NULL;
CREATE INDEX archived_audit_log_reference_idx ON payonce.archived_audit_log (reference) WHERE reference <> '' AND (verdict <> ALL (ARRAY['accepted', 'duplicate']));
CREATE INDEX archived_audit_log_transaction_id_idx ON payonce.archived_audit_log (transaction_id) WHERE transaction_id <> '';

CREATE TABLE payonce.archived_payments (
    id                  bigint NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    status              text COLLATE "C" NOT NULL,
    state               text COLLATE "C" NOT NULL,
    reason              text NOT NULL,
    waived              text NOT NULL,
    amount              bigint NOT NULL,
    currency            text NOT NULL,
    amount_unverified   boolean NOT NULL,
    declared_amount     bigint NOT NULL,
    declared_currency   text NOT NULL,
    receipt             text COLLATE "C" NOT NULL,
    provider_status     text NOT NULL,
    personal            text NOT NULL,
    source              text NOT NULL,
    paid_at             timestamptz,
    claimed_at          timestamptz NOT NULL,
    credited_at         timestamptz,
    attempt_reference   text COLLATE "C" NOT NULL DEFAULT '',
    assigned            boolean NOT NULL DEFAULT false,
    fee                 bigint,
    refunded            bigint NOT NULL DEFAULT 0,
    undeclared          text NOT NULL DEFAULT 'credit',
    test                boolean NOT NULL DEFAULT false,
    same_as             text COLLATE "C" NOT NULL DEFAULT '',
    other_money         boolean NOT NULL DEFAULT false,
    handler_hold        text NOT NULL DEFAULT '',
    metadata            text NOT NULL DEFAULT '',
    part                boolean NOT NULL DEFAULT false,
    remaining           bigint NOT NULL DEFAULT 0,
    returned_fee        bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (id)
);
CREATE INDEX archived_payments_by_day ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id);
CREATE INDEX archived_payments_claimed_at_idx ON payonce.archived_payments (claimed_at) WHERE personal <> '';
CREATE INDEX archived_payments_failed ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE status = 'failed';
CREATE INDEX archived_payments_receipt_idx ON payonce.archived_payments (receipt) WHERE receipt <> '';
CREATE INDEX archived_payments_reference_idx ON payonce.archived_payments (reference) WHERE reference <> '';
CREATE INDEX archived_payments_transaction_id_idx ON payonce.archived_payments (transaction_id);
CREATE INDEX archived_payments_with_reason ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE reason <> '';
CREATE TRIGGER forget_terms AFTER UPDATE OF personal ON payonce.archived_payments FOR EACH ROW WHEN (new.personal = '' AND old.personal <> '') EXECUTE FUNCTION payonce.forget_terms();
CREATE TRIGGER note_change AFTER DELETE OR UPDATE ON payonce.archived_payments FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_payment();

CREATE TABLE payonce.audit_log (
    id                  bigint NOT NULL DEFAULT nextval('payonce.audit_log_id_seq'::regclass),
    at                  timestamptz NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    kind                text NOT NULL,
    verdict             text NOT NULL,
    detail              text NOT NULL DEFAULT '',
    actor               text NOT NULL DEFAULT '',
    requests            integer NOT NULL DEFAULT 1,
    method              text NOT NULL DEFAULT '',
    target              text NOT NULL DEFAULT '',
    client_addr         text NOT NULL DEFAULT '',
    headers             bytea,
    body                bytea,
    body_size           integer NOT NULL DEFAULT 0,
    body_sha256         bytea,
    PRIMARY KEY (id)
) WITH (autovacuum_vacuum_insert_scale_factor=0.01);
CREATE INDEX audit_log_account_key_at_kind_verdict_requests_idx ON payonce.audit_log (account_key, at) INCLUDE (kind, verdict, requests);
CREATE INDEX audit_log_at_id_account_key_verdict_requests_idx ON payonce.audit_log (at, id) INCLUDE (account_key, verdict, requests) WHERE kind = 'webhook' AND (verdict = ANY (ARRAY['not_authentic', 'stale', 'unknown_account', 'wrong_method', 'too_large', 'unavailable']));
CREATE INDEX audit_log_reference_idx ON payonce.audit_log (reference) WHERE reference <> '' AND (verdict <> ALL (ARRAY['accepted', 'duplicate']));
CREATE INDEX audit_log_transaction_id_idx ON payonce.audit_log (transaction_id) WHERE transaction_id <> '';

CREATE TABLE payonce.cases (
    number              bigint NOT NULL DEFAULT nextval('payonce.cases_number_seq'::regclass),
    id                  text COLLATE "C" NOT NULL DEFAULT 'case-' || "left"(md5(gen_random_uuid()), 12),
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    kind                text COLLATE "C" NOT NULL,
    reason              text NOT NULL DEFAULT '',
    detail              text NOT NULL DEFAULT '',
    amount              bigint NOT NULL DEFAULT 0,
    currency            text NOT NULL DEFAULT '',
    declared_amount     bigint NOT NULL DEFAULT 0,
    declared_currency   text NOT NULL DEFAULT '',
    since               timestamptz NOT NULL,
    payment_id          bigint NOT NULL DEFAULT 0,
    job_id              bigint NOT NULL DEFAULT 0,
    work                text NOT NULL DEFAULT '',
    refund_id           bigint NOT NULL DEFAULT 0,
    webhook_ids         bigint[] NOT NULL DEFAULT '{}'::bigint[],
    finding             text COLLATE "C" NOT NULL DEFAULT '',
    silent              boolean NOT NULL DEFAULT false,
    heard               boolean NOT NULL DEFAULT true,
    closed_at           timestamptz,
    verdict             text NOT NULL DEFAULT '',
    actor               text NOT NULL DEFAULT '',
    why                 text NOT NULL DEFAULT '',
    reopened_at         timestamptz,
    job_kind            text NOT NULL DEFAULT '',
    job_lane            text NOT NULL DEFAULT '',
    job_target_id       bigint NOT NULL DEFAULT 0,
    job_task_key        text NOT NULL DEFAULT '',
    job_payload         bytea,
    job_queue           text NOT NULL DEFAULT '',
    PRIMARY KEY (number)
);
CREATE INDEX cases_closed_at_number_idx ON payonce.cases (closed_at, number) WHERE closed_at IS NOT NULL;
CREATE INDEX cases_id_idx ON payonce.cases (id);
CREATE INDEX cases_payment_id_idx ON payonce.cases (payment_id) WHERE closed_at IS NULL;
CREATE INDEX cases_reference_idx ON payonce.cases (reference);
CREATE INDEX cases_transaction_id_idx ON payonce.cases (transaction_id);
CREATE UNIQUE INDEX cases_finding_account_key_idx ON payonce.cases (finding, account_key) WHERE finding <> '';

CREATE TABLE payonce.changed_rows (
    id                  bigint,
    at                  timestamptz,
    kind                text COLLATE "C" NOT NULL,
    account_key         text COLLATE "C",
    transaction_id      text COLLATE "C"
) WITH (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_insert_threshold=-1);

CREATE TABLE payonce.check_gates (
    account_key         text COLLATE "C" NOT NULL,
    free_at             timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00'::timestamptz,
    paused_until        timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00'::timestamptz,
    last_error          text NOT NULL DEFAULT '',
    credentials_refused boolean NOT NULL DEFAULT false,
    ledger_since        timestamptz,
    ledger_read_until   timestamptz,
    turn                integer NOT NULL DEFAULT 0,
    failed_calls        integer NOT NULL DEFAULT 0,
    probe_at            timestamptz,
    PRIMARY KEY (account_key)
) WITH (fillfactor=70);

CREATE TABLE payonce.check_requests (
    id                  bigint NOT NULL DEFAULT nextval('payonce.check_requests_id_seq'::regclass),
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    cause               text NOT NULL,
    due_at              timestamptz NOT NULL,
    trace               text NOT NULL DEFAULT '',
    asked_until         timestamptz,
    PRIMARY KEY (id)
) WITH (vacuum_truncate=false);
CREATE TRIGGER added AFTER INSERT ON payonce.check_requests REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION payonce.report_check_requests();

CREATE TABLE payonce.check_waiters (
    ticket              text COLLATE "C" NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    by_reference        text COLLATE "C" NOT NULL,
    since               timestamptz NOT NULL DEFAULT clock_timestamp(),
    verdict             text NOT NULL DEFAULT '',
    detail              text NOT NULL DEFAULT '',
    PRIMARY KEY (ticket)
) WITH (vacuum_truncate=false);
CREATE INDEX check_waiters_transaction_id_by_reference_idx ON payonce.check_waiters (transaction_id, by_reference);

CREATE TABLE payonce.checks (
    id                  bigint NOT NULL DEFAULT nextval('payonce.checks_id_seq'::regclass),
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    by_reference        text COLLATE "C" NOT NULL GENERATED ALWAYS AS (
CASE
    WHEN transaction_id = '' THEN reference
    ELSE ''
END) STORED,
    hinted_at           timestamptz,
    asked               boolean NOT NULL,
    polling             boolean NOT NULL,
    urgency             smallint NOT NULL GENERATED ALWAYS AS (
CASE
    WHEN hinted_at IS NOT NULL THEN 2
    WHEN asked THEN 1
    ELSE 0
END) STORED,
    revision            integer NOT NULL DEFAULT 0,
    hint_answers        integer NOT NULL DEFAULT 0,
    errors              integer NOT NULL DEFAULT 0,
    last_answer         text NOT NULL DEFAULT '',
    trace               text NOT NULL DEFAULT '',
    due_at              timestamptz NOT NULL,
    lease               text NOT NULL DEFAULT '',
    leased_until        timestamptz,
    asked_until         timestamptz,
    since               timestamptz NOT NULL DEFAULT now(),
    repeats             integer NOT NULL DEFAULT 0,
    covered             boolean NOT NULL DEFAULT false,
    case_at             timestamptz,
    PRIMARY KEY (id),
    UNIQUE (transaction_id, by_reference, account_key)
) WITH (autovacuum_vacuum_scale_factor=0.05, vacuum_truncate=false);
CREATE INDEX checks_account_key_covered_since_due_at_idx ON payonce.checks (account_key, covered, since, due_at) WHERE polling;
CREATE INDEX checks_account_key_due_at_idx ON payonce.checks (account_key, due_at) WHERE asked;
CREATE INDEX checks_account_key_leased_until_idx ON payonce.checks (account_key, leased_until) WHERE leased_until IS NOT NULL;
CREATE INDEX checks_account_key_polling_due_at_idx ON payonce.checks (account_key, polling, due_at) WHERE hinted_at IS NOT NULL AND hint_answers = 0;
CREATE INDEX checks_account_key_urgency_due_at_idx ON payonce.checks (account_key, urgency DESC, due_at);
CREATE INDEX checks_due_at_idx ON payonce.checks (due_at);
CREATE INDEX checks_reference_idx ON payonce.checks (reference) WHERE hinted_at IS NOT NULL;
CREATE TRIGGER due_again AFTER UPDATE OF lease ON payonce.checks FOR EACH ROW WHEN (new.lease = '' AND new.due_at < (now() + '00:00:01'::interval)) EXECUTE FUNCTION payonce.report_check();

CREATE TABLE payonce.declarations (
    id                  bigint NOT NULL DEFAULT nextval('payonce.declarations_id_seq'::regclass),
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    by_reference        text COLLATE "C" NOT NULL GENERATED ALWAYS AS (
CASE
    WHEN transaction_id = '' THEN reference
    ELSE ''
END) STORED,
    amount              bigint NOT NULL,
    currency            text NOT NULL,
    token_hash          text COLLATE "C" NOT NULL,
    data                text NOT NULL,
    declared_at         timestamptz NOT NULL,
    expires_at          timestamptz NOT NULL,
    lapsed_at           timestamptz,
    order_reference     text COLLATE "C" NOT NULL DEFAULT '',
    payer_hash          text NOT NULL DEFAULT '',
    link                text NOT NULL DEFAULT '',
    leased_until        timestamptz,
    withdrawn_at        timestamptz,
    closed_at           timestamptz,
    metadata            text NOT NULL DEFAULT '',
    payer               text NOT NULL DEFAULT '',
    PRIMARY KEY (id),
    UNIQUE (transaction_id, by_reference, account_key)
);
CREATE INDEX declarations_expires_at_idx ON payonce.declarations (expires_at) WHERE octet_length(link) > 2;
CREATE INDEX declarations_order_reference_idx ON payonce.declarations (order_reference) WHERE order_reference <> '';
CREATE INDEX declarations_reference_idx ON payonce.declarations (reference);
CREATE INDEX declarations_token_hash_idx ON payonce.declarations (token_hash) WHERE token_hash <> '';
CREATE INDEX declarations_with_payer ON payonce.declarations (declared_at) WHERE payer <> '';
CREATE TRIGGER forget_terms AFTER UPDATE OF payer ON payonce.declarations FOR EACH ROW WHEN (new.payer = '' AND old.payer <> '') EXECUTE FUNCTION payonce.forget_attempt_terms();
CREATE TRIGGER note_change AFTER INSERT OR UPDATE OF transaction_id, reference, order_reference, amount ON payonce.declarations FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_attempt();

CREATE TABLE payonce.installation (
    id                  text NOT NULL,
    hold_undeclared     boolean NOT NULL DEFAULT false,
    allow_several_payments boolean NOT NULL DEFAULT false,
    declares            boolean NOT NULL DEFAULT false,
    fingerprint         text NOT NULL DEFAULT '',
    alive_at            timestamptz NOT NULL DEFAULT now(),
    restored_at         timestamptz,
    public_url          text NOT NULL DEFAULT '',
    link_url            text NOT NULL DEFAULT '',
    staff_may_allow_parts boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id)
);

CREATE TABLE payonce.jobs (
    id                  bigint NOT NULL DEFAULT nextval('payonce.jobs_id_seq'::regclass),
    kind                text NOT NULL,
    lane                text COLLATE "C" NOT NULL DEFAULT 'events',
    target_id           bigint NOT NULL DEFAULT 0,
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    task_key            text NOT NULL DEFAULT '',
    payload             bytea,
    trace               text NOT NULL DEFAULT '',
    state               text COLLATE "C" NOT NULL DEFAULT 'waiting',
    due_at              timestamptz NOT NULL,
    lease               text NOT NULL DEFAULT '',
    leased_at           timestamptz,
    attempts            integer NOT NULL DEFAULT 0,
    losses              integer NOT NULL DEFAULT 0,
    outages             integer NOT NULL DEFAULT 0,
    ran_alone           boolean NOT NULL DEFAULT false,
    last_error          text NOT NULL DEFAULT '',
    queue               text COLLATE "C" NOT NULL DEFAULT '',
    line                text COLLATE "C" NOT NULL GENERATED ALWAYS AS (
CASE
    WHEN queue <> '' THEN 'queue:' || queue
    WHEN kind = ANY (ARRAY['close', 'refund', 'probe']) THEN 'calls'
    ELSE lane
END) STORED,
    PRIMARY KEY (id)
) WITH (autovacuum_vacuum_scale_factor=0.05, autovacuum_vacuum_cost_delay=0, vacuum_truncate=false);
CREATE INDEX jobs_by_account ON payonce.jobs (line, account_key, due_at) WHERE (state || '') = 'waiting';
CREATE INDEX jobs_due_at_idx ON payonce.jobs (due_at) WHERE queue <> '' AND state <> 'dead';
CREATE INDEX jobs_state_lane_due_at_idx ON payonce.jobs (state, lane, due_at);
CREATE TRIGGER added AFTER INSERT ON payonce.jobs FOR EACH STATEMENT EXECUTE FUNCTION payonce.report_jobs();
CREATE TRIGGER revived AFTER UPDATE OF state ON payonce.jobs FOR EACH ROW WHEN (old.state <> 'waiting' AND new.state = 'waiting') EXECUTE FUNCTION payonce.report_jobs();

CREATE TABLE payonce.ledger_drafts (
    read_id             text COLLATE "C" NOT NULL,
    page                bigint NOT NULL,
    rows                text NOT NULL,
    PRIMARY KEY (read_id, page),
    FOREIGN KEY (read_id) REFERENCES payonce.ledger_reads(id) ON DELETE CASCADE
);

CREATE TABLE payonce.ledger_periods (
    account_key         text COLLATE "C" NOT NULL,
    since               timestamptz NOT NULL,
    until               timestamptz NOT NULL,
    statement           bigint NOT NULL DEFAULT 0,
    by_ledger           boolean NOT NULL DEFAULT false,
    PRIMARY KEY (account_key, since, until, statement, by_ledger)
);

CREATE TABLE payonce.ledger_reads (
    id                  text COLLATE "C" NOT NULL DEFAULT gen_random_uuid(),
    account_key         text COLLATE "C" NOT NULL,
    kind                text NOT NULL,
    since               timestamptz NOT NULL,
    until               timestamptz,
    off                 boolean NOT NULL DEFAULT false,
    pass_from           timestamptz,
    pass_at             timestamptz,
    cursor              text NOT NULL DEFAULT '',
    tail                text NOT NULL DEFAULT '',
    read_until          timestamptz,
    pages               bigint NOT NULL DEFAULT 0,
    rows_read           bigint NOT NULL DEFAULT 0,
    errors              integer NOT NULL DEFAULT 0,
    last_error          text NOT NULL DEFAULT '',
    refused             boolean NOT NULL DEFAULT false,
    due_at              timestamptz,
    hurry_at            timestamptz,
    hurry_since         timestamptz,
    lease               text NOT NULL DEFAULT '',
    leased_until        timestamptz,
    PRIMARY KEY (id)
) WITH (fillfactor=50);
CREATE INDEX ledger_reads_account_key_idx ON payonce.ledger_reads (account_key);
CREATE UNIQUE INDEX ledger_reads_account_key_kind_idx ON payonce.ledger_reads (account_key, kind) WHERE until IS NULL;

CREATE TABLE payonce.ledger_rows (
    id                  bigint NOT NULL DEFAULT nextval('payonce.ledger_rows_id_seq'::regclass),
    account_key         text COLLATE "C" NOT NULL,
    provider_id         text COLLATE "C" NOT NULL,
    outgoing            boolean NOT NULL,
    kind                text NOT NULL,
    provider_type       text NOT NULL,
    status              text NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    receipt             text COLLATE "C" NOT NULL,
    gross               bigint NOT NULL,
    currency            text NOT NULL,
    fee                 bigint,
    at                  timestamptz NOT NULL,
    personal            text NOT NULL,
    confirmed           boolean NOT NULL,
    stated_gross        bigint,
    seen_at             timestamptz NOT NULL,
    asked               boolean NOT NULL DEFAULT false,
    outcome             text COLLATE "C" NOT NULL DEFAULT '',
    case_key            text NOT NULL DEFAULT '',
    payment_id          bigint,
    due_at              timestamptz,
    revision            integer NOT NULL DEFAULT 0,
    listed              boolean NOT NULL DEFAULT false,
    listed_fee          bigint,
    missing             boolean NOT NULL DEFAULT false,
    whole               boolean NOT NULL DEFAULT false,
    implied_fee         bigint NOT NULL DEFAULT 0,
    gave                smallint NOT NULL DEFAULT 0,
    PRIMARY KEY (id),
    UNIQUE (provider_id, outgoing, account_key)
);
CREATE INDEX ledger_rows_account_key_at_id_idx ON payonce.ledger_rows (account_key, at, id);
CREATE INDEX ledger_rows_account_key_at_idx ON payonce.ledger_rows (account_key, at) WHERE status = 'pending';
CREATE INDEX ledger_rows_account_key_due_at_idx ON payonce.ledger_rows (account_key, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ledger_rows_at_idx ON payonce.ledger_rows (at) WHERE personal <> '';
CREATE INDEX ledger_rows_due_at_idx ON payonce.ledger_rows (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ledger_rows_payment_id_idx1 ON payonce.ledger_rows (payment_id) WHERE outcome = 'refunds';
CREATE UNIQUE INDEX ledger_rows_payment_id_idx ON payonce.ledger_rows (payment_id) WHERE payment_id IS NOT NULL AND NOT outgoing;

CREATE TABLE payonce.migrations (
    version             integer NOT NULL,
    applied_at          timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (version)
);

CREATE TABLE payonce.orders (
    reference           text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    paid                boolean NOT NULL DEFAULT false,
    paid_by             bigint NOT NULL DEFAULT 0,
    expired             boolean NOT NULL DEFAULT false,
    total               bigint NOT NULL DEFAULT 0,
    currency            text NOT NULL DEFAULT '',
    link_id             bigint NOT NULL DEFAULT 0,
    cancelled           boolean NOT NULL DEFAULT false,
    PRIMARY KEY (reference, merchant)
) WITH (fillfactor=85);

CREATE TABLE payonce.payment_links (
    id                  bigint NOT NULL DEFAULT nextval('payonce.payment_links_id_seq'::regclass),
    token               text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    amount              bigint NOT NULL,
    currency            text NOT NULL,
    minimum_part        bigint NOT NULL,
    description         text NOT NULL,
    account_keys        text[] NOT NULL,
    return_url          text NOT NULL,
    metadata            text NOT NULL,
    created_at          timestamptz NOT NULL,
    expires_at          timestamptz,
    cancelled_at        timestamptz,
    asked_until         timestamptz,
    PRIMARY KEY (id),
    UNIQUE (token)
);
CREATE INDEX payment_links_merchant_id_idx ON payonce.payment_links (merchant, id);
CREATE INDEX payment_links_reference_idx ON payonce.payment_links (reference);

CREATE TABLE payonce.payments (
    id                  bigint NOT NULL DEFAULT nextval('payonce.payments_id_seq'::regclass),
    account_key         text COLLATE "C" NOT NULL,
    account             text COLLATE "C" NOT NULL,
    merchant            text COLLATE "C" NOT NULL,
    transaction_id      text COLLATE "C" NOT NULL,
    reference           text COLLATE "C" NOT NULL,
    status              text COLLATE "C" NOT NULL,
    state               text COLLATE "C" NOT NULL,
    reason              text NOT NULL DEFAULT '',
    waived              text NOT NULL DEFAULT '',
    amount              bigint NOT NULL DEFAULT 0,
    currency            text NOT NULL DEFAULT '',
    amount_unverified   boolean NOT NULL DEFAULT false,
    declared_amount     bigint NOT NULL DEFAULT 0,
    declared_currency   text NOT NULL DEFAULT '',
    receipt             text COLLATE "C" NOT NULL DEFAULT '',
    provider_status     text NOT NULL DEFAULT '',
    personal            text NOT NULL DEFAULT '',
    source              text NOT NULL,
    paid_at             timestamptz,
    claimed_at          timestamptz NOT NULL,
    credited_at         timestamptz,
    attempt_reference   text COLLATE "C" NOT NULL DEFAULT '',
    assigned            boolean NOT NULL DEFAULT false,
    fee                 bigint,
    refunded            bigint NOT NULL DEFAULT 0,
    undeclared          text NOT NULL,
    test                boolean NOT NULL DEFAULT false,
    same_as             text COLLATE "C" NOT NULL DEFAULT '',
    other_money         boolean NOT NULL DEFAULT false,
    handler_hold        text NOT NULL DEFAULT '',
    metadata            text NOT NULL DEFAULT '',
    part                boolean NOT NULL DEFAULT false,
    remaining           bigint NOT NULL DEFAULT 0,
    returned_fee        bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (id)
) WITH (fillfactor=50);
CREATE INDEX payments_by_day ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id);
CREATE INDEX payments_failed ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE status = 'failed';
CREATE INDEX payments_receipt_idx ON payonce.payments (receipt) WHERE receipt <> '';
CREATE INDEX payments_reference_idx ON payonce.payments (reference) WHERE reference <> '';
CREATE INDEX payments_transaction_id_idx ON payonce.payments (transaction_id);
CREATE INDEX payments_with_reason ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE reason <> '';
CREATE TRIGGER note_change AFTER UPDATE ON payonce.payments FOR EACH ROW WHEN (old.state <> 'received' OR old.reference <> new.reference OR old.amount <> new.amount) EXECUTE FUNCTION payonce.note_changed_payment();
CREATE TRIGGER note_rare_change AFTER DELETE OR UPDATE OF account_key, transaction_id, receipt, personal, claimed_at, paid_at ON payonce.payments FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_payment();

CREATE TABLE payonce.processed_events (
    transaction_id      text COLLATE "C" NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    status              text COLLATE "C" NOT NULL,
    claimed_at          timestamptz NOT NULL,
    UNIQUE (transaction_id, account_key, status)
);

CREATE TABLE payonce.refunds (
    id                  bigint NOT NULL DEFAULT nextval('payonce.refunds_id_seq'::regclass),
    payment_id          bigint NOT NULL,
    number              integer NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    source              text COLLATE "C" NOT NULL,
    state               text COLLATE "C" NOT NULL,
    key                 text COLLATE "C" NOT NULL,
    ledger_id           text COLLATE "C" NOT NULL,
    outside             boolean NOT NULL,
    amount              bigint NOT NULL,
    currency            text NOT NULL,
    kept                bigint NOT NULL,
    after_credit        boolean NOT NULL,
    actor               text NOT NULL,
    why                 text NOT NULL,
    detail              text NOT NULL,
    calls               integer NOT NULL,
    doubts              integer NOT NULL,
    suspended           text NOT NULL,
    suspended_error     text NOT NULL,
    requested_at        timestamptz NOT NULL,
    refunded_at         timestamptz,
    public_id           text NOT NULL,
    request_keys        text NOT NULL DEFAULT '',
    listed_at           timestamptz,
    returned_fee        bigint NOT NULL DEFAULT 0,
    CHECK (amount > 0),
    CHECK (kept >= 0),
    UNIQUE (payment_id, number),
    PRIMARY KEY (id)
);
CREATE INDEX refunds_account_key_idx ON payonce.refunds (account_key) WHERE state = 'unanswered';
CREATE INDEX refunds_account_key_refunded_at_idx ON payonce.refunds (account_key, refunded_at) WHERE state = 'done' AND NOT outside AND ledger_id = '';
CREATE INDEX refunds_by_day ON payonce.refunds (account_key, COALESCE(listed_at, refunded_at, requested_at), id);
CREATE INDEX refunds_key_idx ON payonce.refunds (key);
CREATE INDEX refunds_string_to_array_idx ON payonce.refunds USING gin (string_to_array(request_keys, ' ')) WITH (fastupdate=off);
CREATE UNIQUE INDEX refunds_payment_id_idx ON payonce.refunds (payment_id) WHERE source = 'requested';
CREATE UNIQUE INDEX refunds_payment_id_key_idx ON payonce.refunds (payment_id, key) WHERE key <> '';
CREATE UNIQUE INDEX refunds_payment_id_ledger_id_idx ON payonce.refunds (payment_id, ledger_id) WHERE ledger_id <> '';

CREATE TABLE payonce.search_terms (
    id                  bigint NOT NULL,
    kind                text COLLATE "C" NOT NULL,
    terms               tsvector,
    PRIMARY KEY (kind, id)
);
CREATE INDEX search_terms_kind_id_idx ON payonce.search_terms (kind, id) WHERE terms IS NULL;
CREATE INDEX search_terms_terms_idx ON payonce.search_terms USING gin (terms) WITH (gin_pending_list_limit='512') WHERE kind = 'payment' AND terms IS NOT NULL;
CREATE INDEX search_terms_terms_idx1 ON payonce.search_terms USING gin (terms) WITH (gin_pending_list_limit='512') WHERE kind = 'attempt' AND terms IS NOT NULL;

CREATE TABLE payonce.sessions (
    token_digest        bytea NOT NULL,
    secret_digest       bytea NOT NULL,
    holder              text COLLATE "C" NOT NULL,
    started_at          timestamptz NOT NULL,
    expires_at          timestamptz NOT NULL,
    PRIMARY KEY (token_digest)
);

CREATE TABLE payonce.stale_periods (
    starts_at           timestamptz NOT NULL,
    kind                text COLLATE "C" NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    PRIMARY KEY (kind, starts_at, account_key)
) WITH (autovacuum_vacuum_scale_factor=0);

CREATE TABLE payonce.statement_rows (
    statement           bigint NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    provider_id         text COLLATE "C" NOT NULL,
    outgoing            boolean NOT NULL,
    kind                text NOT NULL,
    provider_type       text NOT NULL,
    status              text NOT NULL,
    transaction_id      text NOT NULL,
    reference           text NOT NULL,
    receipt             text NOT NULL,
    gross               bigint NOT NULL,
    currency            text NOT NULL,
    fee                 bigint,
    at                  timestamptz NOT NULL,
    personal            text NOT NULL,
    PRIMARY KEY (provider_id, outgoing, account_key, statement)
);
CREATE INDEX statement_rows_at_idx ON payonce.statement_rows (at) WHERE personal <> '';
CREATE INDEX statement_rows_statement_idx ON payonce.statement_rows (statement);

CREATE TABLE payonce.statements (
    number              bigint NOT NULL,
    turn                bigint NOT NULL,
    id                  text COLLATE "C" NOT NULL DEFAULT 'stmt-' || "left"(md5(gen_random_uuid()), 12),
    account_key         text COLLATE "C" NOT NULL,
    name                text NOT NULL,
    sha256              text COLLATE "C" NOT NULL,
    layout              text NOT NULL,
    zone                text NOT NULL,
    since               timestamptz NOT NULL,
    until               timestamptz NOT NULL,
    rows                integer NOT NULL,
    kept_by             text NOT NULL,
    kept_at             timestamptz NOT NULL,
    removed_by          text NOT NULL DEFAULT '',
    removed_why         text NOT NULL DEFAULT '',
    removed_at          timestamptz,
    UNIQUE (id),
    PRIMARY KEY (number)
);
CREATE UNIQUE INDEX statements_kept_once ON payonce.statements (account_key, sha256, zone, since, until) WHERE removed_at IS NULL;

CREATE TABLE payonce.tokens (
    name                text COLLATE "C" NOT NULL,
    sealed              bytea,
    lease               text NOT NULL,
    leased_until        timestamptz NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE payonce.totals (
    starts_at           timestamptz NOT NULL,
    count               bigint NOT NULL,
    polled              bigint NOT NULL,
    fees_known          bigint NOT NULL,
    span                integer NOT NULL,
    imported            boolean NOT NULL,
    unconfirmed         boolean NOT NULL,
    test                boolean NOT NULL,
    kind                text COLLATE "C" NOT NULL,
    account_key         text COLLATE "C" NOT NULL,
    state               text COLLATE "C" NOT NULL,
    currency            text COLLATE "C" NOT NULL,
    amount              numeric NOT NULL,
    fees                numeric NOT NULL,
    PRIMARY KEY (account_key, span, kind, starts_at, state, currency, imported, unconfirmed, test)
) WITH (fillfactor=90);

CREATE TABLE payonce.workers (
    id                  text NOT NULL,
    host                text NOT NULL,
    lanes               text[] NOT NULL,
    held_jobs           bigint[] NOT NULL,
    clock_skew          bigint NOT NULL,
    seen_at             timestamptz NOT NULL,
    PRIMARY KEY (id)
);

-- FUNCTION payonce.attempt_of(of_account text, of_transaction text, of_reference text) RETURNS SETOF payonce.declarations
-- FUNCTION payonce.attempts_of(of_merchant text, of_order text) RETURNS SETOF payonce.declarations
-- FUNCTION payonce.counted_at(claimed_at timestamptz, paid_at timestamptz) RETURNS timestamptz
-- FUNCTION payonce.forget_attempt_terms() RETURNS trigger
-- FUNCTION payonce.forget_terms() RETURNS trigger
-- FUNCTION payonce.lease_jobs(of_line text, new_lease text, due_since timestamptz, due_by timestamptz, from_key text, skipped text[], most_accounts integer, most_jobs integer) RETURNS SETOF payonce.jobs
-- FUNCTION payonce.lock_payment(wanted_id bigint, of_account text, of_transaction text, job_id bigint, job_lease text, timeout_ms text) RETURNS json
-- FUNCTION payonce.merge_personal(kept text, other text) RETURNS text
-- FUNCTION payonce.namesakes(of_id bigint, of_merchant text, of_transaction text, of_receipt text) RETURNS SETOF payonce.payments
-- FUNCTION payonce.note_changed_attempt() RETURNS trigger
-- FUNCTION payonce.note_changed_payment() RETURNS trigger
-- FUNCTION payonce.order_of(of_account text, of_transaction text, of_merchant text, of_reference text) RETURNS TABLE(reference text)
-- FUNCTION payonce.order_snapshot(of_merchant text, of_order text, lock text) RETURNS json
-- FUNCTION payonce.read_order(of_merchant text, of_order text, locking boolean, whole boolean) RETURNS json
-- FUNCTION payonce.rebuild_reports() RETURNS void
-- FUNCTION payonce.report_check() RETURNS trigger
-- FUNCTION payonce.report_check_requests() RETURNS trigger
-- FUNCTION payonce.report_jobs() RETURNS trigger
-- FUNCTION payonce.span_start(at timestamptz, seconds integer) RETURNS timestamptz
-- FUNCTION payonce.take_job(job_id bigint, job_lease text, timeout_ms text) RETURNS boolean
-- FUNCTION payonce.take_other_job(job_id bigint, job_lease text, timeout_ms text) RETURNS boolean
-- FUNCTION payonce.task_id(random text, id bigint, attempts integer, task_key text) RETURNS text
