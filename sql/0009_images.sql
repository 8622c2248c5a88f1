-- Images. Mails that were sent link to them, so only uploads' names are ever deleted.

CREATE TABLE image (
    digest    text PRIMARY KEY REFERENCES stored_file,  -- The original, which is never served.
    -- Names it in an address.
    key       text NOT NULL UNIQUE GENERATED ALWAYS AS (left(digest, 32)) STORED,
    -- Once it is upright.
    width     integer NOT NULL,
    height    integer NOT NULL,
    -- Of its renditions.
    extension text NOT NULL CHECK (extension IN ('jpg', 'png', 'gif')),
    -- What it was first called, for error messages.
    name      text NOT NULL
);

-- Upright, in sRGB and without metadata. A row never changes, since readers cache it for ever.
CREATE TABLE rendition (
    digest text NOT NULL REFERENCES image,
    width  integer NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (digest, width)
);
ALTER TABLE rendition ALTER data SET STORAGE EXTERNAL;  -- It is compressed already.

-- What templates asked for, in image pixels, even of an image that is narrower. The worker's own
-- guesses are not in here.
CREATE TABLE asked_width (
    digest text NOT NULL REFERENCES image,
    width  integer NOT NULL,
    PRIMARY KEY (digest, width)
);

CREATE TABLE upload (
    name        text PRIMARY KEY,
    digest      text NOT NULL REFERENCES image,
    uploaded_at timestamptz NOT NULL DEFAULT now(),
    -- When a worker is to make the popular widths. NULL once that is done or given up.
    guess_at    timestamptz DEFAULT now(),
    attempts    integer NOT NULL DEFAULT 0
);
CREATE INDEX ON upload (guess_at) WHERE guess_at IS NOT NULL;
