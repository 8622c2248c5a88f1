-- The retry queue, which only failures enter, and the log of those that failed for good.

-- A mail that belongs to no campaign. It is stored only if it has entries in the queue.
CREATE TABLE single_mail (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    return_path     text NOT NULL,
    subject         text NOT NULL,
    message_id      text NOT NULL,
    -- One of Postroom's own to the operator, whose failure causes no further notice.
    is_notice       boolean NOT NULL,
    has_attachments boolean NOT NULL,
    -- The payload: here, or with attachments in a file under the home folder. Gone once delivered.
    message         bytea,
    payload_file    text UNIQUE,
    sha256          bytea NOT NULL,
    CHECK (message IS NULL OR payload_file IS NULL)
);

CREATE TABLE idempotency_key (
    key         text PRIMARY KEY,
    -- Of what was asked for, so that a key cannot pass for another mail's.
    fingerprint bytea NOT NULL,
    message_id  text NOT NULL,
    -- By address, for each recipient who needs no further try by the caller.
    outcomes    jsonb NOT NULL DEFAULT '{}',
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON idempotency_key USING gin (outcomes);

CREATE TABLE queue_entry (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Either a campaign's recipient with their place in the ledger, or a single mail's.
    campaign_id      integer REFERENCES campaign ON DELETE CASCADE,
    recipient_id     integer,
    batch_id         bigint,
    position         integer,
    mail_id          bigint REFERENCES single_mail,
    -- Where the mail goes, spelled as in `recipient`.
    email            text NOT NULL,
    address          text COLLATE "C" NOT NULL,
    provider         text COLLATE "C" NOT NULL,
    -- The one relay that may carry a single mail, if it names one.
    relay            text COLLATE "C" NOT NULL DEFAULT '',
    status           text COLLATE "C" NOT NULL DEFAULT 'queued',
    attempts         integer NOT NULL DEFAULT 0,
    -- The attempts that count towards max_attempts: those not failed by the sender's own trouble.
    counted_attempts integer NOT NULL DEFAULT 0,
    -- Whether a final dot has gone unanswered, so that the mail may have arrived.
    unconfirmed      boolean NOT NULL DEFAULT false,
    -- Whether a person has put it back after it failed, or has corrected its address.
    sent_again       boolean NOT NULL DEFAULT false,
    acknowledged     boolean NOT NULL DEFAULT false,
    -- Whether the operator is still to be told of its failure.
    notice_due       boolean NOT NULL DEFAULT false,
    next_attempt_at  timestamptz DEFAULT now(),
    claimed_by       integer,
    -- The last error.
    smtp_code        integer,
    enhanced_code    text,
    reason           text COLLATE "C",
    error            text,
    queued_at        timestamptz NOT NULL DEFAULT now(),
    finished_at      timestamptz,
    UNIQUE (campaign_id, recipient_id),
    CHECK (status IN ('queued', 'sending', 'sent', 'failed')),
    CHECK (num_nulls(campaign_id, recipient_id, batch_id, position) = (mail_id IS NOT NULL)::int * 4),
    CHECK ((status IN ('queued', 'sending')) = (next_attempt_at IS NOT NULL)),
    CHECK ((status = 'sending') = (claimed_by IS NOT NULL))
);
-- For senders, to whom single mails are campaign 0.
CREATE INDEX ON queue_entry (coalesce(campaign_id, 0), provider, relay, next_attempt_at)
    WHERE status = 'queued';
CREATE INDEX ON queue_entry (mail_id) WHERE mail_id IS NOT NULL;
CREATE INDEX ON queue_entry (address) WHERE mail_id IS NOT NULL;
CREATE INDEX ON queue_entry (id) WHERE notice_due;
-- For a filtered page of the list. The statistics and the columns after `id` are for two filters
-- that each fit many entries and together few: 169 ms without them, at a million entries.
CREATE STATISTICS queue_entry_outcome (mcv) ON status, smtp_code, reason FROM queue_entry;
CREATE INDEX ON queue_entry (campaign_id, id);
CREATE INDEX ON queue_entry (status, id, smtp_code, reason);
CREATE INDEX ON queue_entry (smtp_code, id);
CREATE INDEX ON queue_entry (reason, id, smtp_code);
CREATE INDEX ON queue_entry (split_part(address, '@', 2), id);

-- Counts the statements that have changed the queue, so that a page can ask whether any has. The sum
-- grows with each commit, in whatever order they come. Each session has a row of its own, so none
-- waits for another. A session's first change takes over the counts of those that have ended.
CREATE TABLE queue_change (
    session    integer PRIMARY KEY,
    statements bigint NOT NULL
) WITH (fillfactor = 10);

CREATE FUNCTION count_queue_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM changed) THEN
        UPDATE queue_change SET statements = statements + 1 WHERE session = pg_backend_pid();
        IF NOT FOUND THEN
            WITH ended AS (
                DELETE FROM queue_change WHERE session = ANY (ARRAY(
                    SELECT session FROM queue_change
                    WHERE session NOT IN (SELECT pid FROM pg_stat_get_activity(NULL))
                    FOR UPDATE SKIP LOCKED
                ))
                RETURNING statements
            )
            INSERT INTO queue_change SELECT pg_backend_pid(), 1 + coalesce(sum(statements), 0) FROM ended;
        END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON queue_entry REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION count_queue_change();
CREATE TRIGGER updated AFTER UPDATE ON queue_entry REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION count_queue_change();
CREATE TRIGGER deleted AFTER DELETE ON queue_entry REFERENCING OLD TABLE AS changed
    EXECUTE FUNCTION count_queue_change();

-- Each attempt that failed.
CREATE TABLE attempt (
    entry_id  bigint NOT NULL REFERENCES queue_entry ON DELETE CASCADE,
    number    integer NOT NULL,
    email     text NOT NULL,
    smtp_code integer,
    reason    text NOT NULL,
    error     text NOT NULL,
    made_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (entry_id, number)
);

-- Outlives the queue entry. A row goes only when its recipient gets the mail after all.
CREATE TABLE failure (
    campaign_id   integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id  integer NOT NULL,
    email         text NOT NULL,
    -- That of their batch, even after a correction, so that a provider's figures add up.
    provider      text COLLATE "C" NOT NULL,
    smtp_code     integer,
    enhanced_code text,
    reason        text NOT NULL,
    error         text NOT NULL,
    -- While it is being sent again, the recipient counts as waiting.
    retrying      boolean NOT NULL DEFAULT false,
    failed_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (campaign_id, recipient_id)
);

-- A campaign's mail to one recipient goes to another's address, and its links act on that one.
-- Outlives the queue entry, so that no address is given the campaign twice.
CREATE TABLE correction (
    campaign_id  integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id integer NOT NULL,
    mailed_as    integer NOT NULL,
    PRIMARY KEY (campaign_id, recipient_id),
    UNIQUE (mailed_as, campaign_id)
);

-- The `cause` of a suppression that comes of this campaign's or single mail's failure.
CREATE FUNCTION cause_of(campaign_id integer, mail_id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce('campaign:' || campaign_id::text, 'mail:' || mail_id::text);

-- A function, so that the send loop can commit it with the ledger's marks in one round trip.
CREATE FUNCTION mark_entries_sent(ids bigint[]) RETURNS void LANGUAGE plpgsql STRICT AS $$
DECLARE
    again bigint[];
BEGIN
    WITH sent AS (
        UPDATE queue_entry
        SET status = 'sent', attempts = attempts + 1, finished_at = now(),
            next_attempt_at = NULL, claimed_by = NULL
        WHERE id = ANY (ids)
        RETURNING id, sent_again
    )
    SELECT array_agg(id) INTO again FROM sent WHERE sent_again;
    IF again IS NOT NULL THEN
        DELETE FROM suppression WHERE (address, cause) IN (
            SELECT address, cause_of(campaign_id, mail_id) FROM queue_entry WHERE id = ANY (again)
        );
        DELETE FROM failure WHERE (campaign_id, recipient_id) IN (
            SELECT campaign_id, recipient_id FROM queue_entry WHERE id = ANY (again)
        );
    END IF;
END $$;
