CREATE TABLE tickets (
    id        bigserial PRIMARY KEY,
    reference text NOT NULL,
    seats     integer[] NOT NULL,
    buyer     jsonb NOT NULL
);

CREATE TABLE seats (
    number    integer PRIMARY KEY,
    reference text NOT NULL
);
