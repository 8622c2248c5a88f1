-- What senders tell of themselves.

CREATE TABLE heartbeat (
    sender    integer PRIMARY KEY,
    is_worker boolean NOT NULL,
    seen_at   timestamptz NOT NULL DEFAULT now()
);

-- A relay that a sender gave up on, until it next accepts a mail.
CREATE TABLE relay_hold (
    relay   text PRIMARY KEY,
    reason  text NOT NULL,
    held_at timestamptz NOT NULL DEFAULT now()
);

-- What the health webhook was last told.
CREATE TABLE health_alert (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    is_red   boolean NOT NULL
);
INSERT INTO health_alert (is_red) VALUES (false);

-- What the doctor found when it was last run from the web app.
CREATE TABLE examination (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    findings json NOT NULL,
    made_at  timestamptz NOT NULL DEFAULT now()
);
