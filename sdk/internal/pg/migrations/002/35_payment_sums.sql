-- Both are in the payment's currency. A fee is read from the provider, never
-- computed: NULL means unknown. Both tables keep the same order of columns.
ALTER TABLE payonce.payments ADD COLUMN fee bigint, ADD COLUMN refunded bigint NOT NULL DEFAULT 0;
ALTER TABLE payonce.archived_payments ADD COLUMN fee bigint, ADD COLUMN refunded bigint NOT NULL DEFAULT 0;

-- Handlers credit a page's payments together, before it can be pruned. With room
-- for their new versions, a credit adds nothing to the indexes.
ALTER TABLE payonce.payments SET (fillfactor = 50);
