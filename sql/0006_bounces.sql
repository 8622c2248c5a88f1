-- Mail that came back after a relay had accepted it, and complaints.

-- What one bounce says about one recipient.
CREATE TABLE bounce (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The same for every copy. A mail that we sent has at most one row of each kind, however many
    -- ways the news of it took.
    fingerprint   bytea NOT NULL UNIQUE,
    -- The file, mailbox or webhook that it came from.
    source        text NOT NULL,
    -- Whether a signed id ties it to a mail that we sent.
    matched       boolean NOT NULL,
    -- NULL unless that was a campaign's mail. After a correction, the recipient is `mailed_as`.
    campaign_id   integer REFERENCES campaign ON DELETE SET NULL,
    recipient_id  integer,
    email         text,
    address       text COLLATE "C",
    provider      text COLLATE "C" NOT NULL,
    -- A delay warning is 'other'.
    kind          text NOT NULL CHECK (kind IN ('hard', 'soft', 'complaint', 'auto-reply', 'other')),
    smtp_code     integer,
    enhanced_code text,
    reason        text,
    error         text NOT NULL,
    -- A person has lifted the address's suppression since, so this counts towards no other.
    forgiven      boolean NOT NULL DEFAULT false,
    -- A person has had the mail sent again since.
    sent_again    boolean NOT NULL DEFAULT false,
    -- A person has looked at this unmatched one, and wants it out of sight.
    dismissed     boolean NOT NULL DEFAULT false,
    received_at   timestamptz NOT NULL DEFAULT now(),
    CHECK (matched OR recipient_id IS NULL),
    CHECK ((kind IN ('hard', 'soft')) = (reason IS NOT NULL))
);
CREATE INDEX ON bounce (campaign_id, received_at);
CREATE INDEX ON bounce (address);
CREATE INDEX ON bounce (dismissed, id) WHERE NOT matched;
-- For reports, which count from it alone.
CREATE INDEX ON bounce (campaign_id, recipient_id, kind) WHERE kind IN ('hard', 'soft', 'complaint');
