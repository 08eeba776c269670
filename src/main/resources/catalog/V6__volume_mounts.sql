CREATE TABLE volume_mounts (
    sandbox   TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    path      TEXT NOT NULL,    -- where the guest has it
    volume    TEXT NOT NULL REFERENCES volumes (id),
    subpath   TEXT NOT NULL,    -- the folder within the volume, or empty for all of it
    read_only INTEGER NOT NULL,
    PRIMARY KEY (sandbox, path)
);
CREATE INDEX volume_mounts_by_volume ON volume_mounts (volume, sandbox);

-- What the sandboxes of an agent's key mount. Each name is looked up when a sandbox is made.
CREATE TABLE key_mounts (
    api_key   TEXT NOT NULL REFERENCES api_keys (id) ON DELETE CASCADE,
    path      TEXT NOT NULL,
    name      TEXT NOT NULL,
    subpath   TEXT NOT NULL,
    read_only INTEGER NOT NULL,
    PRIMARY KEY (api_key, path)
);
