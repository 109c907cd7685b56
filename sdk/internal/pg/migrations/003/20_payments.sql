-- undeclared is the claiming process's setting for a payment that was never declared:
-- credit, default or hold. same_as is the transaction whose money this probably is,
-- and other_money a person's word that it is not.
ALTER TABLE payonce.payments
    ADD COLUMN undeclared  text NOT NULL DEFAULT 'credit',
    ADD COLUMN test        boolean NOT NULL DEFAULT false,
    ADD COLUMN same_as     text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN other_money boolean NOT NULL DEFAULT false;
ALTER TABLE payonce.archived_payments
    ADD COLUMN undeclared  text NOT NULL DEFAULT 'credit',
    ADD COLUMN test        boolean NOT NULL DEFAULT false,
    ADD COLUMN same_as     text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN other_money boolean NOT NULL DEFAULT false;

UPDATE payonce.payments SET undeclared = 'hold'
WHERE state NOT IN ('credited', 'failed') AND account_key IN (SELECT account_key FROM payonce.strict_accounts);
DROP TABLE payonce.strict_accounts;

-- An older receiver stamps nothing. Without a default its claim fails, and it answers 503.
ALTER TABLE payonce.payments ALTER COLUMN undeclared DROP DEFAULT;

-- An older worker would credit by its own rules.
DROP FUNCTION payonce.lock_payment, payonce.lock_outcome, payonce.save_payment;

-- A merchant's other successes that have a payment's id or receipt as theirs.
CREATE FUNCTION payonce.namesakes(of_id bigint, of_merchant text, of_transaction text, of_receipt text)
RETURNS SETOF payonce.payments LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE transaction_id = ANY (ARRAY[nullif(of_transaction, ''), nullif(of_receipt, '')])
        UNION ALL
        SELECT * FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE receipt = ANY (ARRAY[of_transaction, of_receipt]) AND receipt <> ''
    ) p WHERE id + 0 <> of_id AND merchant = of_merchant AND status || '' = 'succeeded'
$$;
