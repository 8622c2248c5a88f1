-- How fast mail may leave, for all senders together. A key is 'relay:NAME' or 'provider:NAME'.

-- For limits per second and minute. Unlogged, since it is written for each mail and holds nothing
-- that matters a minute later.
CREATE UNLOGGED TABLE pace (
    key     text PRIMARY KEY,
    next_at timestamptz NOT NULL DEFAULT '-infinity'
);

-- Grants as many of the wanted turns as every key has ready, and says when each has its next.
-- A key's turns come `spacings` seconds apart, and one that is not taken within `grace` is lost.
CREATE FUNCTION take_turns(keys text[], spacings float[], wanted integer, grace interval)
RETURNS TABLE (granted integer, wait_seconds float) LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz;
BEGIN
    INSERT INTO pace (key) SELECT unnest(keys) ORDER BY 1 ON CONFLICT DO NOTHING;
    PERFORM FROM pace WHERE key = ANY (keys) ORDER BY key FOR UPDATE;
    moment := clock_timestamp();
    SELECT greatest(0, least(wanted, min(
        floor(date_part('epoch', moment - greatest(next_at, moment - grace)) / spacing) + 1
    ))) INTO granted
    FROM unnest(keys, spacings) AS asked (key, spacing) JOIN pace USING (key);
    RETURN QUERY
    WITH moved AS (
        UPDATE pace SET next_at = greatest(next_at, moment - grace) + make_interval(secs => granted * spacing)
        FROM unnest(keys, spacings) AS asked (key, spacing) WHERE pace.key = asked.key
        RETURNING pace.key, next_at
    )
    SELECT granted, date_part('epoch', next_at - moment) FROM moved ORDER BY array_position(keys, key);
END $$;

-- For limits per hour and day: how many mails left in the minute before `until`.
CREATE TABLE quota_use (
    key   text NOT NULL,
    until timestamptz NOT NULL,
    mails integer NOT NULL,
    PRIMARY KEY (key, until)
);

-- A long pause that throttle replies have asked for. The provider is '' if it is the whole relay's.
CREATE TABLE throttle_pause (
    relay    text NOT NULL,
    provider text NOT NULL,
    until    timestamptz NOT NULL,
    -- Since when one such pause has followed another.
    since    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (relay, provider)
);

-- The newest tokens for XOAUTH2. A provider may replace the refresh token whenever it is used.
CREATE TABLE oauth_token (
    -- A hash of the settings that they came from.
    account       bytea PRIMARY KEY,
    access_token  text NOT NULL,
    expires_at    timestamptz NOT NULL,
    refresh_token text
);
