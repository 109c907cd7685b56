-- A payment link lasts until its order is paid, cancelled or past its date. Its row changes
-- only under the order's lock, except for asked_until.
CREATE TABLE payonce.payment_links (
    id           bigserial PRIMARY KEY,
    token        text COLLATE "C" NOT NULL UNIQUE, -- not hashed, since the same link is given out again
    merchant     text COLLATE "C" NOT NULL,
    reference    text COLLATE "C" NOT NULL,
    amount       bigint NOT NULL,
    currency     text NOT NULL,
    minimum_part bigint NOT NULL,                  -- zero if the buyer pays it whole
    description  text NOT NULL,
    account_keys text[] NOT NULL,                  -- none for all of the merchant's
    return_url   text NOT NULL,
    metadata     text NOT NULL,
    created_at   timestamptz NOT NULL,
    expires_at   timestamptz,
    cancelled_at timestamptz,
    asked_until  timestamptz                       -- its visitors' status calls are spent until then
);
CREATE INDEX ON payonce.payment_links (merchant, id);
CREATE INDEX ON payonce.payment_links (reference);

-- Only an order that may be paid in parts has a total. Only such an order is marked
-- cancelled, unless its link says so.
ALTER TABLE payonce.orders
    ADD COLUMN total bigint NOT NULL DEFAULT 0,
    ADD COLUMN currency text NOT NULL DEFAULT '',
    ADD COLUMN link_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN cancelled boolean NOT NULL DEFAULT false;

-- The app's own values, as JSON.
ALTER TABLE payonce.declarations ADD COLUMN metadata text NOT NULL DEFAULT '';

-- A part keeps what its credit left to pay, which no refund changes.
ALTER TABLE payonce.payments
    ADD COLUMN metadata text NOT NULL DEFAULT '',
    ADD COLUMN part boolean NOT NULL DEFAULT false,
    ADD COLUMN remaining bigint NOT NULL DEFAULT 0;
ALTER TABLE payonce.archived_payments
    ADD COLUMN metadata text NOT NULL DEFAULT '',
    ADD COLUMN part boolean NOT NULL DEFAULT false,
    ADD COLUMN remaining bigint NOT NULL DEFAULT 0;

-- What the process that serves the buyer's page has said, for those that only make links.
ALTER TABLE payonce.installation
    ADD COLUMN link_url text NOT NULL DEFAULT '',
    ADD COLUMN staff_may_allow_parts boolean NOT NULL DEFAULT false;
