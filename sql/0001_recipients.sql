-- Who may be mailed.

CREATE TABLE installation (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Signs links and Message-IDs. Without it, no link in any mail sent so far works.
    link_secret bytea NOT NULL,
    -- When the backup was made. From a restore until a person's release, nothing is sent.
    restored_to timestamptz
);
-- gen_random_uuid() is the one strong source of randomness that needs no extension.
INSERT INTO installation (link_secret)
SELECT sha256(string_agg(uuid_send(gen_random_uuid()), '')) FROM generate_series(1, 3);

CREATE TABLE recipient (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- As it was first spelled. Mail goes to this.
    email      text NOT NULL,
    -- In lower case with an ASCII domain. One person, however the address is spelled.
    address    text COLLATE "C" NOT NULL UNIQUE,
    fields     jsonb NOT NULL DEFAULT '{}',
    -- In lower case, sorted, each once.
    tags       text[] NOT NULL DEFAULT '{}',
    -- Another row that a corrected address has shown to be the same person.
    same_as    integer,
    -- Nothing but the id is left of them.
    is_erased  boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON recipient (id) WHERE is_erased;
CREATE INDEX ON recipient (same_as) WHERE same_as IS NOT NULL;

-- Each key of `recipient.fields`. A missing value has no key, and is never null.
CREATE TABLE field (
    name text PRIMARY KEY,
    type text NOT NULL CHECK (type IN ('text', 'number', 'date', 'boolean'))
);

CREATE TABLE list (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL UNIQUE,
    -- The columns that imports have brought, in the order in which they came.
    field_names text[] NOT NULL DEFAULT '{}',
    -- What readers see. A list without a title is never named to them.
    title       text,
    description text,
    -- Whether anyone may sign up for it.
    is_open     boolean NOT NULL DEFAULT false CHECK (title IS NOT NULL OR NOT is_open),
    -- They still find it, since campaigns, segments, scripts and forms on other sites hold names.
    former_names text[] NOT NULL DEFAULT '{}',
    -- Its row stays, for the consent log and so that its opt-outs hold if the name is used again.
    is_deleted  boolean NOT NULL DEFAULT false,
    -- Its rows in `membership`.
    members     integer NOT NULL DEFAULT 0
);

-- No foreign keys: their checks, row by row, take longer than the rest of an import together.
-- The row of a list or a recipient is never deleted.
CREATE TABLE membership (
    list_id      integer NOT NULL,
    recipient_id integer NOT NULL,
    -- The row of `consent_log` that tells how they came to be on the list.
    consent_id   bigint NOT NULL,
    PRIMARY KEY (list_id, recipient_id)
);

-- Whoever changes `membership` holds the import lock, so nobody waits for the list's row.
CREATE FUNCTION count_members() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE list SET members = members + CASE TG_OP WHEN 'INSERT' THEN people ELSE -people END
    FROM (SELECT list_id, count(*) AS people FROM changed GROUP BY 1) AS change WHERE id = list_id;
    RETURN NULL;
END $$;
CREATE TRIGGER joining_counted AFTER INSERT ON membership
    REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION count_members();
CREATE TRIGGER leaving_counted AFTER DELETE ON membership
    REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION count_members();

-- A request to join lists. It stands apart from `recipient` and `membership`, so that a stranger
-- changes nobody's data and never waits for an import.
CREATE TABLE sign_up (
    -- From the recipients' numbers, so that a search can page through both.
    id           integer PRIMARY KEY DEFAULT nextval('recipient_id_seq'),
    token        uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    email        text NOT NULL,
    address      text COLLATE "C" NOT NULL,
    list_ids     integer[] NOT NULL,
    fields       jsonb NOT NULL DEFAULT '{}',
    language     text,
    -- In this order. `admitted`: they are on the lists, and the row only answers a second click.
    stage        text NOT NULL CHECK (stage IN ('requested', 'mailed', 'confirmed', 'admitted')),
    requested_at timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz NOT NULL
);
CREATE INDEX ON sign_up (address);
CREATE INDEX ON sign_up (stage, id);
CREATE INDEX ON sign_up (expires_at);

-- Who has asked to join a list, and is not on it yet.
CREATE VIEW unconfirmed AS
    SELECT DISTINCT ON (list_id, address) id, list_id, email, address, fields, '{}'::text[] AS tags
    FROM sign_up, unnest(list_ids) AS asked (list_id)
    WHERE stage <> 'admitted' AND expires_at > now() AND NOT EXISTS (
        SELECT FROM recipient JOIN membership ON recipient_id = recipient.id
        WHERE recipient.address = sign_up.address AND membership.list_id = asked.list_id OFFSET 0
    )
    ORDER BY list_id, address, id DESC;

CREATE TABLE segment (
    name   text PRIMARY KEY,
    filter text NOT NULL,
    id     integer GENERATED ALWAYS AS IDENTITY UNIQUE
);

-- Opt-outs and suppressions are kept by address and have no unique key, so that writing one never
-- waits for a row that an import holds. An address may stand in them more than once.
CREATE TABLE opt_out (
    address    text COLLATE "C" NOT NULL,
    -- NULL: all lists.
    list_id    integer,
    source     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON opt_out (address);
-- For a campaign's report.
CREATE INDEX ON opt_out (source, address) WHERE starts_with(source, 'link:campaign:');

CREATE TABLE suppression (
    address    text COLLATE "C" NOT NULL,
    status     text NOT NULL CHECK (status IN ('bounced', 'complained')),
    -- What led to it, such as 'import' or 'campaign:12'.
    cause      text NOT NULL,
    evidence   text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON suppression (address);

-- Every reason not to send a campaign to an address. The lowest rank names a person's status.
CREATE VIEW barred AS
    SELECT address, 'unsubscribed' AS status, 2 AS rank, 'opt-out' AS cause FROM opt_out
    WHERE list_id IS NULL
    UNION ALL
    SELECT address, status, CASE status WHEN 'complained' THEN 1 ELSE 3 END, cause FROM suppression;

-- The same for a campaign to these lists. Who has left one of them still gets it by another.
-- A function's result has no collation: compare `address COLLATE "C"`, or no index can be used.
CREATE FUNCTION barred_from(list_ids integer[])
RETURNS TABLE (address text, status text, rank integer, cause text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    TABLE barred
    UNION ALL
    SELECT address, 'unsubscribed', 2, 'opt-out' FROM opt_out AS leaving
    WHERE list_id = ANY (list_ids) AND NOT EXISTS (
        SELECT FROM recipient JOIN membership ON recipient_id = recipient.id
        WHERE recipient.address = leaving.address AND membership.list_id = ANY (list_ids)
          AND NOT EXISTS (
              SELECT FROM opt_out WHERE address = leaving.address AND list_id = membership.list_id
          )
    )
$$;

-- What a person agreed to or refused, when, and through which source. Triggers write the rows for
-- opt-outs and suppressions.
CREATE TABLE consent_log (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- NULL in the one row that stands for all whom an import put on a list.
    address  text COLLATE "C",
    -- NULL: all lists.
    list_id  integer,
    action   text NOT NULL,
    source   text NOT NULL,
    evidence text,
    made_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON consent_log (address);

CREATE FUNCTION log_consent() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'opt_out' THEN
        INSERT INTO consent_log (address, list_id, action, source)
        SELECT address, list_id, 'unsubscribed', source FROM added;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO consent_log (address, action, source, evidence)
        SELECT address, status, cause, evidence FROM added;
    ELSE
        INSERT INTO consent_log (address, action, source) VALUES (OLD.address, 'lifted', OLD.cause);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER logged AFTER INSERT ON opt_out
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION log_consent();
CREATE TRIGGER logged AFTER INSERT ON suppression
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION log_consent();
CREATE TRIGGER lifting_logged AFTER DELETE ON suppression FOR EACH ROW EXECUTE FUNCTION log_consent();

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'The consent log is append-only. Only erasing a person changes it.';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON consent_log FOR EACH ROW
    WHEN (current_setting('postroom.erasing', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION refuse_change();

-- People who were erased, by a keyed hash of their address, so that no import brings them back.
CREATE TABLE erased (
    hash       bytea PRIMARY KEY,
    -- A complaint holds even if they are let back.
    complained boolean NOT NULL DEFAULT false
);

-- The secret is `installation.link_secret`. It is an argument so that a query reads it only once.
CREATE FUNCTION erasure_hash(secret bytea, address text) RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
RETURN sha256(secret || sha256(secret || convert_to('erased:' || address, 'UTF8')));

CREATE FUNCTION was_erased(address text) RETURNS boolean LANGUAGE sql STABLE
RETURN address LIKE 'erased:%' OR EXISTS (
    SELECT FROM erased WHERE hash = erasure_hash((SELECT link_secret FROM installation), address)
);

-- Webhook calls that are still to be made. A row is written in the transaction of what it tells of.
CREATE TABLE outbox (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel         text NOT NULL DEFAULT 'event' CHECK (channel IN ('event', 'health')),
    -- The same at every attempt, so that a receiver can tell a repeat.
    call_id         uuid NOT NULL DEFAULT gen_random_uuid(),
    body            jsonb NOT NULL,
    attempts        integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON outbox (channel, next_attempt_at, id);

CREATE FUNCTION event(type text, data jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('type', type, 'timestamp', now(), 'data', data);
