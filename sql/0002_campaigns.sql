-- What is said, and when.

CREATE TABLE campaign (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL UNIQUE,
    -- "Finished" is no state: it is what the ledger says once nobody is pending or waiting.
    state        text NOT NULL DEFAULT 'draft'
                 CHECK (state IN ('draft', 'scheduled', 'sending', 'paused', 'cancelled', 'expired')),
    list_ids     integer[] NOT NULL,
    segment      text,
    excluded_list_ids integer[] NOT NULL DEFAULT '{}',
    -- The one relay that may carry it, if it names one.
    relay        text,
    -- The newest revision, which whoever is still to be mailed gets. 0: it has only a manuscript.
    revision     integer NOT NULL DEFAULT 1,
    send_at      timestamptz,
    -- The name of the zone that it was scheduled in, and that its times are shown in.
    timezone     text,
    -- From when nobody gets it any more. A draft has none yet.
    expires_at   timestamptz,
    -- Whether that was chosen at scheduling, over what campaign.toml says.
    expiry_is_chosen boolean NOT NULL DEFAULT false,
    -- `expires` and `timezone` as the newest revision has them.
    defined_expires  text,
    defined_timezone text,
    -- When the audience was frozen.
    started_at   timestamptz,
    -- Why the campaign paused itself. NULL when a person paused it.
    pause_reason text,
    -- After a resume, it is judged by the recipients that it has tried since, and is not overdue
    -- for another day.
    resumed_at   timestamptz,
    tried_before_resume integer NOT NULL DEFAULT 0,
    -- Whether the event "campaign finished" has been emitted since it last had work.
    finish_announced boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),
    CHECK (state <> 'scheduled' OR send_at IS NOT NULL AND started_at IS NULL),
    CHECK (state <> 'sending' OR started_at IS NOT NULL),
    CHECK (state <> 'expired' OR started_at IS NOT NULL AND expires_at IS NOT NULL),
    CHECK ((send_at IS NULL) = (timezone IS NULL))
);

-- An attachment, or an image as it was given.
CREATE TABLE stored_file (
    digest text PRIMARY KEY,  -- SHA-256, in hexadecimal.
    data   bytea NOT NULL
);

CREATE TABLE revision (
    campaign_id integer NOT NULL REFERENCES campaign ON DELETE CASCADE,
    number      integer NOT NULL,
    -- The definition, the text of each template, and the digests of its files.
    content     jsonb NOT NULL,
    in_archive  boolean GENERATED ALWAYS AS (content #>> '{definition,archive}' = 'true') STORED,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (campaign_id, number)
);

-- What the app's editor has saved, however unfinished. No sender reads it.
CREATE TABLE manuscript (
    campaign_id integer PRIMARY KEY REFERENCES campaign ON DELETE CASCADE,
    -- The settings, the text of each template, and the digests of its files.
    content     jsonb NOT NULL,
    -- The revision that was the newest when it was saved.
    based_on    integer NOT NULL,
    -- Whether it says something that this revision does not.
    is_pending  boolean NOT NULL,
    saved_by    text NOT NULL,
    saved_at    timestamptz NOT NULL DEFAULT now()
);

-- For single mails.
CREATE TABLE mail_template (
    name       text PRIMARY KEY,
    content    jsonb NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- Stored layouts and partials, by file name. A revision keeps a copy of those that it uses.
CREATE TABLE shared_template (
    name       text PRIMARY KEY,
    source     text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);
