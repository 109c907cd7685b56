-- What a customer may call a payment or an order. Workers index a payment as they
-- count it into the totals, and a search reads the newer ones itself. So neither a
-- claim nor a credit writes here, and payments keeps its few indexes.
--
-- A term is a letter and a value: i an id, n an order's number, p the end of a
-- phone number, w a word of the payer's name, a an amount, k the account.
CREATE TABLE payonce.payment_terms (
    id    bigint PRIMARY KEY,
    terms tsvector NOT NULL
);
CREATE INDEX ON payonce.payment_terms USING gin (terms) WITH (gin_pending_list_limit = 512);

CREATE TABLE payonce.declaration_terms (
    id    bigint PRIMARY KEY,
    terms tsvector NOT NULL
);
CREATE INDEX ON payonce.declaration_terms USING gin (terms) WITH (gin_pending_list_limit = 512);

-- Lower-case words without accents or punctuation, for what is stored and what is typed.
CREATE FUNCTION payonce.search_words(phrase text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT string_to_array(btrim(regexp_replace(
        lower(regexp_replace(normalize(phrase, NFD), E'[\u0300-\u036f\u2019'']', '', 'g') COLLATE "C"),
        E'[^a-z0-9\u00c0-\u1fff\u3040-\ud7ff]+', ' ', 'g')), ' ')
$$;

-- The id's words run together. Every payment has three, so it takes one pass.
CREATE FUNCTION payonce.id_term(id text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT left('i' || regexp_replace(lower(normalize(id, NFD) COLLATE "C"), E'[^a-z0-9\u00c0-\u02ff\u0370-\u1fff\u3040-\ud7ff]+', '', 'g'), 100)
$$;

-- personal is read without a JSON cast, which refuses some of what payers send
-- and would then stop the indexing.
CREATE FUNCTION payonce.search_terms(account_key text, reference text, other_ids text[], amount bigint, personal text) RETURNS tsvector
LANGUAGE plpgsql STABLE AS $$
DECLARE
    terms text[] := ARRAY['k' || md5(account_key), 'a' || amount,
        left('n' || ltrim(coalesce(reverse(substring(reverse(reference) FROM '[0-9]+')), ''), '0'), 100)];
    payer text;
    phone text;
    word  text;
BEGIN
    IF personal <> '' THEN
        payer := regexp_replace(split_part(personal, '"metadata":{', 1), E'\\\\u....|\\\\.', ' ', 'g');
        phone := regexp_replace(split_part(split_part(payer, '"phone":"', 2), '"', 1), '[^0-9]', '', 'g');
        terms := terms || ARRAY['p' || right(phone, 8), 'p' || right(phone, 9)];
        other_ids := other_ids || left(split_part(split_part(payer, '"email":"', 2), '"', 1), 255);
        FOREACH word IN ARRAY payonce.search_words(left(split_part(split_part(payer, '"name":"', 2), '"', 1), 200)) LOOP
            terms := terms || left('w' || word, 100);
        END LOOP;
    END IF;
    FOREACH word IN ARRAY other_ids || reference LOOP
        terms := terms || payonce.id_term(word);
    END LOOP;
    RETURN ts_delete(array_to_tsvector(terms), '{i,n,p,a0}'::text[]);
END $$;

-- A purged payer leaves at once, with no worker running. The triggers run as their
-- owner, since a role may have been granted only the older tables.
CREATE FUNCTION payonce.index_purged() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO payonce.payment_terms
    VALUES (NEW.id, payonce.search_terms(NEW.account_key, NEW.reference, ARRAY[NEW.transaction_id, NEW.receipt], NEW.amount, NEW.personal))
    ON CONFLICT (id) DO UPDATE SET terms = excluded.terms;
    RETURN NULL;
END $$;
CREATE TRIGGER index_purged AFTER UPDATE OF personal ON payonce.archived_payments
    FOR EACH ROW EXECUTE FUNCTION payonce.index_purged();

CREATE FUNCTION payonce.terms_of_declaration(d payonce.declarations) RETURNS tsvector
LANGUAGE sql STABLE AS $$
    SELECT payonce.search_terms(d.account_key, coalesce(nullif(d.order_reference, ''), d.reference), ARRAY[d.transaction_id, d.reference], d.amount, '')
$$;

CREATE FUNCTION payonce.index_declaration() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO payonce.declaration_terms AS t VALUES (NEW.id, payonce.terms_of_declaration(NEW))
    ON CONFLICT (id) DO UPDATE SET terms = excluded.terms WHERE t.terms <> excluded.terms;
    RETURN NULL;
END $$;
CREATE TRIGGER index_declared AFTER INSERT OR UPDATE OF transaction_id, amount ON payonce.declarations
    FOR EACH ROW EXECUTE FUNCTION payonce.index_declaration();

-- Declarations up to this id are older than their trigger. Workers index them, newest
-- first, so that the migration does not hold its locks for minutes.
CREATE TABLE payonce.search_backlog (
    up_to bigint NOT NULL
);
INSERT INTO payonce.search_backlog SELECT coalesce(max(id), 0) FROM payonce.declarations;

-- Returns how many ids it passed. What a trigger wrote meanwhile is newer, and stays.
CREATE FUNCTION payonce.index_backlog(batch bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    highest bigint;
    lowest  bigint;
BEGIN
    SELECT up_to INTO highest FROM payonce.search_backlog WHERE up_to > 0 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    lowest := greatest(highest - batch, 0) + 1;
    INSERT INTO payonce.declaration_terms
    SELECT id, payonce.terms_of_declaration(d) FROM payonce.declarations d WHERE id BETWEEN lowest AND highest
    ON CONFLICT DO NOTHING;
    UPDATE payonce.search_backlog SET up_to = lowest - 1 WHERE up_to = highest;
    RETURN highest - lowest + 1;
END $$;
DO $$ BEGIN PERFORM payonce.index_backlog(2000); END $$;
