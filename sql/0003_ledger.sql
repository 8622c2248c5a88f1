-- The ledger: where each recipient of a started campaign stands.

-- Up to 200 recipients of one provider, in order of id, with one mark each:
--    0 pending    -1 waiting    -2 failed    -3 skipped
--   >0 sent: the second in which the relay accepted the mail, counted from `created_at`
-- Everyone has exactly one mark, so a campaign's totals always add up to its audience.
--
-- A full row is just under the size at which PostgreSQL compresses it, and the fill factor leaves
-- room for one more version on its page: marking is a heap-only update that needs no vacuum.
CREATE TABLE batch (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    campaign_id   integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    -- Mails sent again because their final dot got no answer.
    repeats       integer NOT NULL DEFAULT 0,
    created_at    timestamptz NOT NULL DEFAULT now(),
    provider      text COLLATE "C" NOT NULL,
    recipient_ids integer[] NOT NULL,
    marks         integer[] NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX ON batch (campaign_id, id);
-- Statistics on the arrays' elements would take seconds, in every minute of a send, and help no plan.
ALTER TABLE batch ALTER recipient_ids SET STATISTICS 0, ALTER marks SET STATISTICS 0;

CREATE FUNCTION span(recipient_ids integer[]) RETURNS int4range
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN int4range(recipient_ids[1], recipient_ids[cardinality(recipient_ids)], '[]');

-- Answers "did this address get that campaign, and when?"
CREATE INDEX batch_span ON batch USING gist (span(recipient_ids));

-- A batch with recipients pending: the senders' list of work.
CREATE TABLE open_batch (
    batch_id    bigint PRIMARY KEY,
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    provider    text NOT NULL,
    claimed_by  integer,
    -- A short run begins with the campaign that has gone longest without a turn.
    served_at   timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX ON open_batch (campaign_id, provider, batch_id) WHERE claimed_by IS NULL;
CREATE INDEX ON open_batch (claimed_by) WHERE claimed_by IS NOT NULL;

-- A provider that kept blocking a campaign, and gets no more of it until a person resumes.
CREATE TABLE hold (
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    provider    text NOT NULL,
    reason      text NOT NULL,
    PRIMARY KEY (campaign_id, provider)
);

CREATE FUNCTION sent_mark(created_at timestamptz) RETURNS integer LANGUAGE sql STABLE
RETURN greatest(1, ceil(date_part('epoch', now() - created_at)))::integer;

-- Sets the marks at these places. Any positive mark means "sent, just now".
-- Batches are locked in order of id, so that two callers cannot deadlock.
CREATE FUNCTION mark(batch_ids bigint[], positions integer[], new_marks integer[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    change record;
BEGIN
    -- The usual commit, of acceptances in one batch, takes a quarter less without the grouping.
    IF batch_ids[1] = ALL (batch_ids) AND 0 < ALL (new_marks) THEN
        UPDATE batch SET marks = with_mark(marks, positions, sent_mark(created_at))
        WHERE id = batch_ids[1];
        RETURN;
    END IF;
    FOR change IN
        SELECT batch_id, mark, array_agg(position) AS positions
        FROM unnest(batch_ids, positions, new_marks) AS given (batch_id, position, mark)
        GROUP BY batch_id, mark ORDER BY batch_id
    LOOP
        UPDATE batch SET marks = with_mark(marks, change.positions, CASE
            WHEN change.mark > 0 THEN sent_mark(created_at) ELSE change.mark END)
        WHERE id = change.batch_id;
    END LOOP;
END $$;

CREATE FUNCTION with_mark(marks integer[], positions integer[], mark integer)
RETURNS integer[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    place integer;
BEGIN
    FOREACH place IN ARRAY positions LOOP
        marks[place] := mark;
    END LOOP;
    RETURN marks;
END $$;

-- Totals, without reading every batch. A batch is untouched, begun, or settled once nobody in it is
-- pending. The untouched need no counting, the few begun ones are counted when asked, and each
-- change to a settled one is added here by the transaction that makes it.
--
-- Writers only ever insert, so none waits for another. Senders fold the rows into one for each
-- campaign and provider. No such table has a foreign key, which would lock the campaign's row.
CREATE TABLE tally (
    campaign_id integer NOT NULL,
    provider    text COLLATE "C" NOT NULL,
    audience    integer NOT NULL DEFAULT 0,
    settled     integer NOT NULL DEFAULT 0,  -- Those who are no longer pending.
    waiting     integer NOT NULL DEFAULT 0,
    failed      integer NOT NULL DEFAULT 0,
    skipped     integer NOT NULL DEFAULT 0,
    repeats     integer NOT NULL DEFAULT 0
);
CREATE INDEX ON tally (campaign_id);

-- The same for when mails were sent. Senders fold the rows into one for each campaign and time.
CREATE TABLE sent_tally (
    campaign_id integer NOT NULL,
    sent        integer NOT NULL,
    at          timestamptz NOT NULL
);
CREATE INDEX ON sent_tally (campaign_id);

-- A mark's time, rounded down by at most a sixtieth of how long the campaign had run. A report's
-- timeline has sixty steps, so it loses nothing, and a slow send leaves few rows.
CREATE FUNCTION rough_time(created_at timestamptz, mark integer) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN date_bin(
    interval '1 second' * CASE WHEN mark > 54000 THEN 900 WHEN mark > 18000 THEN 300
                               WHEN mark > 3600 THEN 60 WHEN mark > 1800 THEN 30
                               WHEN mark > 300 THEN 5 ELSE 1 END,
    created_at + (mark - 1) * interval '1 second', 'epoch'
);

CREATE TABLE begun_batch (
    campaign_id integer NOT NULL,
    batch_id    bigint NOT NULL,
    PRIMARY KEY (campaign_id, batch_id)
);

CREATE FUNCTION count_of(marks integer[], mark integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN cardinality(marks) - cardinality(array_remove(marks, mark));

CREATE FUNCTION keep_tally() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    counted_marks integer[] := '{}';
    counted_repeats integer := 0;
BEGIN
    IF 0 = ANY (NEW.marks) THEN
        INSERT INTO begun_batch VALUES (NEW.campaign_id, NEW.id) ON CONFLICT DO NOTHING;
        RETURN NULL;
    ELSIF 0 = ANY (OLD.marks) THEN
        DELETE FROM begun_batch WHERE campaign_id = NEW.campaign_id AND batch_id = NEW.id;
    ELSIF NEW.marks = OLD.marks AND NEW.repeats = OLD.repeats THEN
        RETURN NULL;
    ELSE
        counted_marks := OLD.marks;
        counted_repeats := OLD.repeats;
    END IF;
    INSERT INTO tally (campaign_id, provider, settled, waiting, failed, skipped, repeats) VALUES (
        NEW.campaign_id, NEW.provider, cardinality(NEW.marks) - cardinality(counted_marks),
        count_of(NEW.marks, -1) - count_of(counted_marks, -1),
        count_of(NEW.marks, -2) - count_of(counted_marks, -2),
        count_of(NEW.marks, -3) - count_of(counted_marks, -3), NEW.repeats - counted_repeats
    );
    INSERT INTO sent_tally
    SELECT NEW.campaign_id, sum(sent), rough_time(NEW.created_at, mark)
    FROM (
        SELECT mark_now, mark_before, count(*)
        FROM (SELECT unnest(NEW.marks) AS mark_now, unnest(counted_marks) AS mark_before) AS place
        WHERE mark_now IS DISTINCT FROM mark_before GROUP BY 1, 2
    ) AS changed, LATERAL (VALUES (mark_now, count), (mark_before, -count)) AS step (mark, sent)
    WHERE mark > 0 GROUP BY 3;
    RETURN NULL;
END $$;
-- Of a batch's first attempts, only the first commit and the last run it. No mark goes back to 0.
CREATE TRIGGER tallied AFTER UPDATE ON batch FOR EACH ROW
    WHEN (0 = ALL (OLD.marks) OR 0 <> ALL (NEW.marks)) EXECUTE FUNCTION keep_tally();

CREATE VIEW provider_total AS
    SELECT campaign_id, provider, sum(audience) AS audience, sum(audience - settled) AS pending,
           sum(settled - waiting - failed - skipped) AS sent, sum(waiting) AS waiting,
           sum(failed) AS failed, sum(skipped) AS skipped, sum(repeats) AS possibly_duplicated
    FROM (
        TABLE tally
        UNION ALL
        SELECT begun_batch.campaign_id, provider, 0, cardinality(marks) - count_of(marks, 0),
               count_of(marks, -1), count_of(marks, -2), count_of(marks, -3), repeats
        -- OFFSET keeps the planner from starting at the batches.
        FROM begun_batch, LATERAL (SELECT * FROM batch WHERE id = batch_id OFFSET 0) AS batch
    ) AS part
    GROUP BY campaign_id, provider;

-- Several rows may have the same time. Their sum is how many were sent then.
CREATE VIEW sent_over_time AS
    TABLE sent_tally
    UNION ALL
    SELECT begun_batch.campaign_id, 1, rough_time(created_at, mark)
    FROM begun_batch,
         LATERAL (SELECT created_at, unnest(marks) AS mark FROM batch WHERE id = batch_id) AS place
    WHERE mark > 0;

CREATE VIEW campaign_total AS
    SELECT campaign.id AS campaign_id, counted.* FROM campaign, LATERAL (
        SELECT coalesce(sum(audience), 0)::bigint AS audience,
               coalesce(sum(pending), 0)::bigint AS pending,
               coalesce(sum(sent), 0)::bigint AS sent,
               coalesce(sum(waiting), 0)::bigint AS waiting,
               coalesce(sum(failed), 0)::bigint AS failed,
               coalesce(sum(skipped), 0)::bigint AS skipped,
               coalesce(sum(possibly_duplicated), 0)::bigint AS possibly_duplicated
        FROM provider_total WHERE campaign_id = campaign.id
    ) AS counted;

-- What became of a recipient in each campaign. Ask it about one recipient at a time.
CREATE VIEW recipient_outcome AS
    SELECT recipient.id AS recipient_id, batch.campaign_id,
           CASE mark WHEN 0 THEN 'pending' WHEN -1 THEN 'waiting' WHEN -2 THEN 'failed'
                     WHEN -3 THEN 'skipped' ELSE 'sent' END AS outcome,
           CASE WHEN mark > 0 THEN batch.created_at + (mark - 1) * interval '1 second' END AS sent_at
    FROM recipient
    JOIN batch ON span(batch.recipient_ids) @> recipient.id,
    LATERAL (SELECT marks[array_position(recipient_ids, recipient.id)] AS mark) AS found
    WHERE mark IS NOT NULL;

-- Each sender takes a number and holds an advisory lock on it for as long as its session lasts.
CREATE SEQUENCE sender_number AS integer CYCLE;

CREATE FUNCTION sender_lock_space() RETURNS integer LANGUAGE sql IMMUTABLE RETURN 1886351873;

CREATE VIEW live_sender AS
    SELECT objid::integer AS number FROM pg_locks
    WHERE locktype = 'advisory' AND classid = sender_lock_space() AND objsubid = 2 AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
