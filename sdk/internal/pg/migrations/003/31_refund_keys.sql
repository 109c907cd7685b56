-- These find the refund that a key names, whatever its payment.
CREATE INDEX ON payonce.refunds (key);
CREATE INDEX ON payonce.refunds USING gin (string_to_array(request_keys, ' ')) WITH (fastupdate = off);
