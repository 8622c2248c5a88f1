-- Long work that the web side hands to a process of its own. Rows go after a day.
CREATE TABLE task (
    id          integer GENERATED ALWAYS AS IDENTITY (CYCLE) PRIMARY KEY,
    kind        text NOT NULL,
    -- The list, campaign or file that it is about.
    subject     text NOT NULL,
    actor       text NOT NULL,
    -- What it takes to see the task.
    scope       text NOT NULL,
    takes_turn  boolean NOT NULL,
    step        text NOT NULL DEFAULT 'Waiting',
    done        bigint NOT NULL DEFAULT 0,
    total       bigint,
    result      json,
    error       text,
    -- The name of the error's class.
    error_kind  text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    started_at  timestamptz,
    finished_at timestamptz,
    CHECK ((error IS NULL) = (error_kind IS NULL))
);
CREATE INDEX ON task (id) WHERE finished_at IS NULL;

-- A task's process holds the advisory lock (task_lock_space(), id) for as long as it lives.
CREATE FUNCTION task_lock_space() RETURNS integer LANGUAGE sql IMMUTABLE RETURN x'706F7375'::integer;

CREATE VIEW live_task AS
    SELECT objid::integer AS id FROM pg_locks
    WHERE locktype = 'advisory' AND classid = task_lock_space() AND objsubid = 2 AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());

-- Uploads, rejected rows and exports. They hold people's data and are not worth keeping, so they
-- stay out of the write-ahead log, its archives and replicas.
CREATE UNLOGGED TABLE task_file (
    -- Not a number: after a crash, an unlogged sequence would give an old id to a new file.
    id         text PRIMARY KEY DEFAULT gen_random_uuid(),
    name       text NOT NULL,
    size_bytes bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE UNLOGGED TABLE task_file_part (
    file_id text NOT NULL REFERENCES task_file ON DELETE CASCADE,
    number  integer NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (file_id, number)
);
