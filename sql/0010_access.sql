-- Who may use the web pages and the API, and what they did. Secrets are stored only as hashes.

CREATE TABLE app_user (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- In lower case.
    name          text NOT NULL UNIQUE,
    role          text NOT NULL CHECK (role IN ('admin', 'editor', 'viewer')),
    -- Argon2id. NULL until they have followed their link.
    password_hash text,
    created_at    timestamptz NOT NULL DEFAULT now(),
    signed_in_at  timestamptz
);

CREATE TABLE user_session (
    hash       bytea PRIMARY KEY,
    user_id    integer NOT NULL REFERENCES app_user ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at    timestamptz NOT NULL DEFAULT now()
);

-- A link with which a user chooses their password, once.
CREATE TABLE invitation (
    hash          bytea PRIMARY KEY,
    -- NULL: it makes the first user.
    user_id       integer REFERENCES app_user ON DELETE CASCADE,
    expires_at    timestamptz NOT NULL,
    -- The demo's link only signs in.
    asks_password boolean NOT NULL
);

CREATE TABLE api_token (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL UNIQUE,
    hash       bytea NOT NULL UNIQUE,
    scopes     text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- To the minute.
    used_at    timestamptz
);

CREATE TABLE audit_entry (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- 'user:NAME', 'token:NAME' or 'command'.
    actor   text NOT NULL,
    action  text NOT NULL,
    subject text NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON audit_entry (actor, id);
CREATE INDEX ON audit_entry (action, id);

-- Tries at signing in or signing up. The key is a keyed hash, so it shows no address of any kind.
CREATE UNLOGGED TABLE rate_limit (
    key   bytea PRIMARY KEY,
    tries integer NOT NULL,
    until timestamptz NOT NULL
);
CREATE INDEX ON rate_limit (until);
