-- People who are signed in. Neither digest can be turned into a token.
CREATE TABLE payonce.sessions (
    token_digest  bytea PRIMARY KEY,
    secret_digest bytea NOT NULL, -- tells apart the sign-ins that share a database
    holder        text COLLATE "C" NOT NULL,
    started_at    timestamptz NOT NULL,
    expires_at    timestamptz NOT NULL
);
