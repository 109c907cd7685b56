-- The attempt that a transaction is: the one declared with its id or else, on its
-- account, with its reference and no id. Plain SQL, so the planner folds it into its caller.
CREATE FUNCTION payonce.attempt_of(of_account text, of_transaction text, of_reference text)
RETURNS SETOF payonce.declarations LANGUAGE sql STABLE AS $$
    SELECT * FROM payonce.declarations WHERE transaction_id = of_transaction AND by_reference = '' AND account_key = of_account
    UNION ALL
    SELECT * FROM payonce.declarations WHERE transaction_id = '' AND by_reference = of_reference AND account_key = of_account
    LIMIT 1
$$;

-- Locking an order is locking its row, which whoever locks it first adds. Attempts and
-- payments name it by merchant and reference, with no foreign key: a claim or a
-- declaration would then wait for a handler.
CREATE TABLE payonce.orders (
    reference text COLLATE "C" NOT NULL,
    merchant  text COLLATE "C" NOT NULL,
    paid      boolean NOT NULL DEFAULT false,
    paid_by   bigint NOT NULL DEFAULT 0,     -- the payment; zero if that was before payonce was adopted
    expired   boolean NOT NULL DEFAULT false -- the app has been told so
) WITH (fillfactor = 85);
INSERT INTO payonce.orders
SELECT reference, merchant, bool_or(mark = 'paid'), coalesce(max(payment_id), 0), bool_or(mark = 'expired') FROM payonce.order_marks GROUP BY 1, 2;
ALTER TABLE payonce.orders ADD PRIMARY KEY (reference, merchant);
DROP TABLE payonce.order_marks;
DROP FUNCTION payonce.lock_order, payonce.order_lock, payonce.payments_of;

-- A declared payment now has its order and its amount from the claim on.
UPDATE payonce.payments p
SET reference = coalesce(nullif(d.order_reference, ''), d.reference), attempt_reference = CASE d.order_reference WHEN '' THEN '' ELSE d.reference END,
    amount = CASE WHEN d.prices THEN d.amount ELSE p.amount END, currency = CASE WHEN d.prices THEN d.currency ELSE p.currency END,
    amount_unverified = p.amount_unverified OR d.prices
FROM payonce.payments was, LATERAL (
    SELECT *, was.currency = '' AND (transaction_id <> '' OR order_reference <> '') AS prices
    FROM payonce.attempt_of(was.account_key, was.transaction_id, was.reference)
) d
WHERE p.id = was.id AND was.state IN ('received', 'dead');
