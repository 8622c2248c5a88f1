-- Who may be mailed.

CREATE TABLE recipient (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- As it was first spelled. Mail goes to this.
    email      text NOT NULL,
    -- In lower case with an ASCII domain. One person, however the address is spelled.
    address    text COLLATE "C" NOT NULL UNIQUE,
    fields     jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE list (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL UNIQUE,
    -- The columns that imports have brought, in the order in which they came.
    field_names text[] NOT NULL DEFAULT '{}'
);

-- No foreign keys: their checks, row by row, take longer than the rest of an import together.
-- Neither a list nor a recipient is ever deleted.
CREATE TABLE membership (
    list_id      integer NOT NULL,
    recipient_id integer NOT NULL,
    PRIMARY KEY (list_id, recipient_id)
);

-- Opt-outs and suppressions are kept by address and have no unique key, so that writing one never
-- waits for a row that an import holds. An address may stand in them more than once.
CREATE TABLE opt_out (
    address    text COLLATE "C" NOT NULL,
    source     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON opt_out (address);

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
    UNION ALL
    SELECT address, status, CASE status WHEN 'complained' THEN 1 ELSE 3 END, cause FROM suppression;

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
