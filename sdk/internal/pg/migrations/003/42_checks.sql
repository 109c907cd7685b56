ALTER TABLE payonce.checks DROP COLUMN recognised;
