-- What readers did with a campaign, and the views through which segments see campaigns.

CREATE TABLE engagement (
    campaign_id  integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id integer NOT NULL,
    kind         text NOT NULL CHECK (kind IN ('opened', 'clicked')),
    made_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON engagement (campaign_id, kind);
CREATE INDEX ON engagement (recipient_id);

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
    SELECT campaign_id, recipient_id, kind FROM engagement;

CREATE VIEW segment_use AS
    SELECT segment, name AS campaign FROM campaign WHERE started_at IS NULL AND state <> 'cancelled';
