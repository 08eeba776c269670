-- What only a fleet has, on PostgreSQL 14 or later. Hosts of the release before go on using it, so migrations only add.

CREATE TABLE fleet (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    format   INTEGER NOT NULL, -- a version that knows only a lower one must keep out
    revision BIGINT NOT NULL,  -- counts the changes to what hosts keep in memory
    bucket_marked BOOLEAN NOT NULL DEFAULT false -- whether its bucket has been given the object that says so
);
INSERT INTO fleet VALUES (1, 1, 0);

CREATE TABLE hosts (
    id             TEXT PRIMARY KEY,
    lot            INTEGER NOT NULL,     -- random, for drawing a few hosts without reading all
    name           TEXT NOT NULL,
    address        TEXT NOT NULL,
    port           INTEGER NOT NULL,
    version        TEXT NOT NULL,
    compatibility  TEXT NOT NULL,        -- its VMM and CPU
    key_digest     TEXT NOT NULL,        -- of its operator's key
    cpus           INTEGER NOT NULL,
    largest_mib    BIGINT NOT NULL,      -- the largest guest that it takes
    memory_mib     BIGINT NOT NULL,      -- what guests' sizes may add up to
    epoch          BIGINT NOT NULL,      -- rises each time that it joins or is lost
    renewed_at     TIMESTAMPTZ NOT NULL,
    lease          INTERVAL NOT NULL,
    lost           BOOLEAN NOT NULL DEFAULT false,
    serving        BOOLEAN NOT NULL DEFAULT false,
    draining       BOOLEAN NOT NULL DEFAULT false,
    revision       BIGINT NOT NULL DEFAULT 0, -- the last that it has taken in
    free_mib       BIGINT NOT NULL DEFAULT 0,
    store_free_mib BIGINT NOT NULL DEFAULT 0,
    has_room       BOOLEAN NOT NULL DEFAULT false,
    notice         TEXT,
    -- As a key, a new epoch waits for every write that has the row FOR KEY SHARE, while a renewal waits for none.
    UNIQUE (id, epoch)
) WITH (fillfactor = 50);
CREATE INDEX hosts_by_lot ON hosts (lot);
CREATE INDEX sandboxes_by_host ON sandboxes (host, id);
CREATE INDEX sandboxes_lost ON sandboxes (host) WHERE state = 'lost';

CREATE VIEW responsive_hosts AS
    SELECT * FROM hosts WHERE serving AND NOT lost AND renewed_at > now() - LEAST(lease, INTERVAL '5 seconds');

-- The templates that a host has ready, each at one size.
CREATE TABLE host_offers (
    host  TEXT NOT NULL REFERENCES hosts (id) ON DELETE CASCADE,
    lot   INTEGER NOT NULL,
    offer TEXT NOT NULL,
    warm  INTEGER NOT NULL,
    PRIMARY KEY (host, offer)
);
CREATE INDEX host_offers_by_lot ON host_offers (offer, lot);
CREATE INDEX host_offers_warm ON host_offers (offer, lot) WHERE warm > 0;

-- What a tenant has on a host's disk, besides copies of what the bucket holds.
CREATE TABLE host_usage (
    tenant TEXT NOT NULL,
    host   TEXT NOT NULL REFERENCES hosts (id) ON DELETE CASCADE,
    bytes  BIGINT NOT NULL,
    PRIMARY KEY (tenant, host)
);

-- A lock lasts until it is deleted, or its host has another epoch.
CREATE TABLE locks (
    name  TEXT PRIMARY KEY,
    host  TEXT NOT NULL,
    epoch BIGINT NOT NULL
);

-- Each writer's last transaction, by which it learns of a commit whose answer it never got.
CREATE TABLE receipts (
    writer TEXT PRIMARY KEY,
    token  TEXT NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE stored_snapshots (
    id            TEXT PRIMARY KEY,
    tenant        TEXT NOT NULL,
    host          TEXT NOT NULL,           -- the last to send it
    compatibility TEXT,                    -- what its memory needs, if it has any
    stored        BOOLEAN NOT NULL,        -- false until it is whole in the bucket, and again once a chunk is found damaged
    contents      TEXT,                    -- sealed: its files, as lists of chunks
    uses          INT8MULTIRANGE NOT NULL, -- the ids of all its chunks
    unnamed_at    TIMESTAMPTZ              -- since when no row has named it
);
CREATE INDEX stored_snapshots_by_tenant ON stored_snapshots (tenant);
CREATE INDEX stored_snapshots_unsent ON stored_snapshots (host) WHERE NOT stored;

-- The id is part of the object's key and is never used again, so a late delete can't hit a chunk that was sent anew.
CREATE TABLE chunks (
    id     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant TEXT NOT NULL,
    name   TEXT NOT NULL,
    bytes  INTEGER, -- once it is in the bucket
    UNIQUE (tenant, name)
);
CREATE INDEX chunks_unsent ON chunks (id) WHERE bytes IS NULL;

-- The tenants whose chunks may include some that no snapshot uses.
CREATE TABLE unswept_tenants (
    tenant TEXT PRIMARY KEY
);

CREATE TABLE discarded_chunks (
    id           BIGINT PRIMARY KEY,
    tenant       TEXT NOT NULL,
    name         TEXT NOT NULL,
    discarded_at TIMESTAMPTZ NOT NULL
);
