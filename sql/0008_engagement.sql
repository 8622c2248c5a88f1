-- What readers did with a campaign, and the views through which segments see campaigns.

-- Where a tracked link leads. It has no foreign key, since links outlive their campaign.
CREATE TABLE link_target (
    campaign_id integer NOT NULL,
    key         text NOT NULL,
    link_id     bigint NOT NULL,
    -- The author's text. A recipient's values, which travel in the link, go between the pieces.
    pieces      text[] NOT NULL,
    binding     text NOT NULL,
    utm         text NOT NULL,
    PRIMARY KEY (campaign_id, key)
);

-- A link as the template has it: one row of the report, for any number of targets.
CREATE TABLE link (
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    id          bigint NOT NULL,  -- A hash of the address, so that senders agree without asking.
    address     text NOT NULL,
    position    bigint GENERATED ALWAYS AS IDENTITY,
    clicks      integer NOT NULL DEFAULT 0,
    people      integer NOT NULL DEFAULT 0,
    automatic   integer NOT NULL DEFAULT 0,
    PRIMARY KEY (campaign_id, id)
) WITH (fillfactor = 50);

CREATE TABLE engagement (
    campaign_id  integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id integer NOT NULL,
    kind         text NOT NULL CHECK (kind IN ('opened', 'clicked')),
    made_at      timestamptz NOT NULL DEFAULT now(),
    link_id      bigint,
    -- Why it looks like a machine's doing. NULL for a person's.
    automatic    text CHECK (automatic IN ('head', 'scanner', 'prefetch', 'early', 'burst'))
);
CREATE INDEX ON engagement (campaign_id, recipient_id);
CREATE INDEX ON engagement (recipient_id);
-- For a page of those who clicked, among any number of opens.
CREATE INDEX ON engagement (campaign_id, recipient_id) WHERE kind = 'clicked';

-- Who opened or clicked, and when first. Ask it about one campaign and one kind at a time.
-- A mail to a corrected address stands under the recipient whom the ledger knows. Those few are
-- merged into the others, which come in order from an index: a page reads only its own rows.
CREATE VIEW engaged AS
    SELECT campaign_id, kind, recipient_id, min(made_at) AS first_at
    FROM (
        (
            SELECT campaign_id, kind, recipient_id, made_at FROM engagement AS own
            WHERE automatic IS NULL AND NOT EXISTS (
                SELECT FROM correction
                WHERE (campaign_id, mailed_as) = (own.campaign_id, own.recipient_id)
            )
            ORDER BY recipient_id
        ) UNION ALL (
            SELECT own.campaign_id, kind, correction.recipient_id, made_at
            FROM correction JOIN engagement AS own
                ON (correction.campaign_id, mailed_as) = (own.campaign_id, own.recipient_id)
            WHERE automatic IS NULL ORDER BY correction.recipient_id
        )
    ) AS event
    GROUP BY campaign_id, kind, recipient_id;

-- These two, and the counts in `link`, are kept by a trigger. Erasure leaves them as they are.
CREATE TABLE engagement_total (
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    kind        text NOT NULL,
    events      integer NOT NULL,
    people      integer NOT NULL,
    automatic   integer NOT NULL,
    PRIMARY KEY (campaign_id, kind)
) WITH (fillfactor = 50);

CREATE TABLE activity (
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    at          timestamptz NOT NULL,  -- The start of five minutes.
    kind        text NOT NULL,
    events      integer NOT NULL,
    automatic   integer NOT NULL,
    PRIMARY KEY (campaign_id, at, kind)
) WITH (fillfactor = 70);

-- Writers take turns, by an advisory lock. An update of labels is always from a person's to automatic.
-- Its plan is kept, and must not be one that suits only the empty table of the first click.
CREATE FUNCTION count_engagement() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        IF (SELECT count(automatic) FROM changed) = (SELECT count(automatic) FROM earlier) THEN
            RETURN NULL;
        END IF;
    END IF;
    WITH change AS (
        SELECT *, CASE WHEN automatic IS NULL THEN 1 WHEN TG_OP = 'UPDATE' THEN -1 ELSE 0 END AS by_person,
               (automatic IS NOT NULL)::integer AS by_machine
        FROM changed
    ), by_reader AS (
        -- For each link that a reader clicked, and for all their opens or clicks together.
        SELECT campaign_id, recipient_id, kind, link_id, grouping(link_id) = 1 AS is_total,
               sum(by_person) AS events, sum(by_machine) AS automatic
        FROM change GROUP BY campaign_id, recipient_id, kind, ROLLUP (link_id)
        HAVING grouping(link_id) = 1 OR link_id IS NOT NULL
    ), summed AS (
        SELECT campaign_id, kind, link_id, is_total, sum(events) AS events, sum(automatic) AS automatic,
               sum((stored > 0)::integer - (stored > events)::integer) AS people
        FROM by_reader AS reader, LATERAL (
            SELECT count(*) AS stored FROM engagement AS own
            WHERE (own.campaign_id, own.recipient_id, own.kind)
                = (reader.campaign_id, reader.recipient_id, reader.kind)
              AND own.automatic IS NULL AND (is_total OR own.link_id = reader.link_id)
        ) AS counted
        GROUP BY campaign_id, kind, link_id, is_total
    ), links AS (
        UPDATE link SET clicks = clicks + events, people = link.people + summed.people,
                        automatic = link.automatic + summed.automatic
        FROM summed WHERE (link.campaign_id, link.id) = (summed.campaign_id, summed.link_id)
    ), totals AS (
        INSERT INTO engagement_total AS kept
        SELECT campaign_id, kind, events, people, automatic FROM summed WHERE is_total
        ON CONFLICT (campaign_id, kind) DO UPDATE SET events = kept.events + excluded.events,
            people = kept.people + excluded.people, automatic = kept.automatic + excluded.automatic
    )
    INSERT INTO activity AS kept
    SELECT campaign_id, date_bin('5 minutes', made_at, 'epoch'), kind, sum(by_person), sum(by_machine)
    FROM change GROUP BY 1, 2, 3
    ON CONFLICT (campaign_id, at, kind) DO UPDATE
    SET events = kept.events + excluded.events, automatic = kept.automatic + excluded.automatic;
    RETURN NULL;
END $$;

CREATE TRIGGER count_new AFTER INSERT ON engagement
REFERENCING NEW TABLE AS changed EXECUTE FUNCTION count_engagement();
CREATE TRIGGER count_relabelled AFTER UPDATE ON engagement
REFERENCING OLD TABLE AS earlier NEW TABLE AS changed EXECUTE FUNCTION count_engagement();

-- Each event is [campaign, recipient, link or null, Unix time, label or null]. Those of a deleted
-- campaign or an erased person are dropped.
CREATE FUNCTION record_engagement(lock bigint, events jsonb) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    clicks engagement[];
BEGIN
    PERFORM pg_advisory_xact_lock(lock);
    WITH given AS (
        SELECT (event ->> 0)::integer AS campaign_id, (event ->> 1)::integer AS recipient_id,
               (event ->> 2)::bigint AS link_id, to_timestamp((event ->> 3)::float) AS made_at,
               event ->> 4 AS automatic
        FROM jsonb_array_elements(events) AS event
    ), numbered AS (
        SELECT *, row_number() OVER (PARTITION BY campaign_id, recipient_id, link_id ORDER BY made_at) + (
            SELECT count(*) FROM engagement AS own
            WHERE (own.campaign_id, own.recipient_id) = (given.campaign_id, given.recipient_id)
              AND own.link_id IS NOT DISTINCT FROM given.link_id
        ) AS number
        FROM given
        WHERE (SELECT true FROM campaign WHERE id = campaign_id)
          AND (SELECT NOT is_erased FROM recipient WHERE id = recipient_id)
    ), stored AS (
        -- Replaying a link stores only so much, and a scanner leaves room for the reader.
        INSERT INTO engagement
        SELECT campaign_id, recipient_id, CASE WHEN link_id IS NULL THEN 'opened' ELSE 'clicked' END,
               made_at, link_id, automatic
        FROM numbered WHERE number <= CASE WHEN automatic IS NULL THEN 50 ELSE 20 END
        RETURNING engagement AS event
    )
    SELECT array_agg(event) INTO clicks FROM stored WHERE (event).kind = 'clicked';

    -- Nobody follows four links of one mail in two seconds. That also exposes the first three.
    UPDATE engagement SET automatic = 'burst' WHERE automatic IS NULL AND ctid = ANY (ARRAY(
        SELECT unnest(places) FROM unnest(clicks) AS click, LATERAL (
            SELECT array_agg(ctid) AS places FROM engagement AS own
            WHERE (own.campaign_id, own.recipient_id, own.kind)
                = (click.campaign_id, click.recipient_id, 'clicked')
              AND own.made_at BETWEEN click.made_at - interval '2 seconds' AND click.made_at
            HAVING count(DISTINCT own.link_id) >= 4
        ) AS burst
    ));
END $$;

CREATE VIEW campaign_name AS SELECT id, name FROM campaign;

-- Ask it about one campaign and one fact at a time.
CREATE VIEW campaign_fact AS
    SELECT campaign_id, recipient_id, 'sent' AS fact
    FROM (SELECT campaign_id, unnest(recipient_ids) AS recipient_id, unnest(marks) AS mark FROM batch) AS place
    WHERE mark > 0
    UNION ALL
    SELECT campaign_id, mailed_as, 'sent' FROM correction
    WHERE EXISTS (
        SELECT FROM recipient_outcome AS own WHERE outcome = 'sent'
           AND (own.campaign_id, own.recipient_id) = (correction.campaign_id, correction.recipient_id)
        OFFSET 0
    )
    UNION ALL
    SELECT campaign_id, recipient_id, 'failed' FROM failure WHERE NOT retrying
    UNION ALL
    SELECT campaign_id, recipient_id, kind FROM engagement WHERE automatic IS NULL;

CREATE VIEW segment_use AS
    SELECT segment, name AS campaign FROM campaign WHERE started_at IS NULL AND state <> 'cancelled';

CREATE VIEW list_use AS
    SELECT unnest(list_ids || excluded_list_ids) AS list_id, name AS campaign FROM campaign
    WHERE state IN ('draft', 'scheduled', 'paused') OR state = 'sending' AND NOT finish_announced;
