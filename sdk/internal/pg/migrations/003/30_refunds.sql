ALTER TABLE payonce.refunds
    ADD COLUMN public_id    text NOT NULL DEFAULT '',       -- made from the facts, so a restore gives it out again
    ADD COLUMN request_keys text NOT NULL DEFAULT '';       -- digests of the keys under which it was asked for

-- Earlier refunds keep their ids, which were a digest of names quoted as Go's %q does.
CREATE FUNCTION payonce.go_quote(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '"' || coalesce(string_agg(CASE
        WHEN code IN (34, 92) THEN chr(92) || letter
        WHEN code BETWEEN 7 AND 13 THEN chr(92) || substr('abtnvfr', code - 6, 1)
        WHEN code < 32 OR code = 127 THEN chr(92) || 'x' || lpad(to_hex(code), 2, '0')
        WHEN code BETWEEN 128 AND 160 OR code IN (173, 12288, 65279) OR code BETWEEN 8192 AND 8207
            OR code BETWEEN 8232 AND 8239 OR code BETWEEN 8287 AND 8303 THEN chr(92) || 'u' || lpad(to_hex(code), 4, '0')
        ELSE letter END, '' ORDER BY place), '') || '"'
    FROM unnest(string_to_array(name, NULL)) WITH ORDINALITY letters (letter, place), ascii(letter) code
$$;
UPDATE payonce.refunds r
SET public_id = 'rf_' || left(encode(sha256(convert_to(
    concat_ws(' ', payonce.go_quote(r.account_key), payonce.go_quote(p.transaction_id), r.number, r.amount), 'UTF8')), 'hex'), 24)
FROM (SELECT id, transaction_id FROM payonce.payments UNION ALL SELECT id, transaction_id FROM payonce.archived_payments) p
WHERE p.id = r.payment_id;
DROP FUNCTION payonce.go_quote;
ALTER TABLE payonce.refunds ALTER COLUMN public_id DROP DEFAULT;
