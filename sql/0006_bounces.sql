-- Mail that came back after a relay had accepted it, and complaints.

CREATE TABLE bounce (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- NULL unless it is tied to a campaign's mail.
    campaign_id   integer REFERENCES campaign ON DELETE SET NULL,
    recipient_id  integer,
    email         text,
    kind          text NOT NULL CHECK (kind IN ('hard', 'soft', 'complaint', 'auto-reply', 'other')),
    smtp_code     integer,
    enhanced_code text,
    reason        text,
    error         text,
    received_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON bounce (campaign_id, received_at);
