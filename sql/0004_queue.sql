-- The retry queue, which only failures enter, and the log of those that failed for good.

CREATE TABLE queue_entry (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    campaign_id      integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id     integer NOT NULL,
    -- The recipient's place in the ledger.
    batch_id         bigint NOT NULL,
    position         integer NOT NULL,
    email            text NOT NULL,
    provider         text NOT NULL,
    status           text NOT NULL CHECK (status IN ('queued', 'sending', 'sent', 'failed')),
    attempts         integer NOT NULL,
    -- The attempts that count towards max_attempts: those not failed by the sender's own trouble.
    counted_attempts integer NOT NULL,
    -- Whether a final dot has gone unanswered, so that the mail may have arrived.
    unconfirmed      boolean NOT NULL DEFAULT false,
    next_attempt_at  timestamptz,
    claimed_by       integer,
    -- The last error.
    smtp_code        integer,
    enhanced_code    text,
    reason           text,
    error            text,
    queued_at        timestamptz NOT NULL DEFAULT now(),
    finished_at      timestamptz,
    UNIQUE (campaign_id, recipient_id),
    CHECK ((status IN ('queued', 'sending')) = (next_attempt_at IS NOT NULL)),
    CHECK ((status = 'sending') = (claimed_by IS NOT NULL))
);
CREATE INDEX ON queue_entry (campaign_id, provider, next_attempt_at) WHERE status = 'queued';
CREATE INDEX ON queue_entry (claimed_by) WHERE status = 'sending';

-- Outlives the queue entry. A row goes only when its recipient gets the mail after all.
CREATE TABLE failure (
    campaign_id   integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    recipient_id  integer NOT NULL,
    email         text NOT NULL,
    smtp_code     integer,
    enhanced_code text,
    reason        text NOT NULL,
    error         text NOT NULL,
    failed_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (campaign_id, recipient_id)
);
