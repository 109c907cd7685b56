-- Both are in the payment's currency. A fee is read from the provider, never
-- computed: NULL means unknown. Both tables keep the same order of columns.
ALTER TABLE payonce.payments ADD COLUMN fee bigint, ADD COLUMN refunded bigint NOT NULL DEFAULT 0;
ALTER TABLE payonce.archived_payments ADD COLUMN fee bigint, ADD COLUMN refunded bigint NOT NULL DEFAULT 0;
