-- Why the success handler last held the payment. It stays after a release.
ALTER TABLE payonce.payments ADD COLUMN handler_hold text NOT NULL DEFAULT '';
ALTER TABLE payonce.archived_payments ADD COLUMN handler_hold text NOT NULL DEFAULT '';
