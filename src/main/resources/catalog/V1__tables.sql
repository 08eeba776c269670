-- Times are milliseconds since 1970. Types and statements are those that SQLite and PostgreSQL share.

-- Other tables name a tenant by its id, so a new one under an old name inherits nothing.
CREATE TABLE tenants (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL UNIQUE,
    quotas        TEXT NOT NULL, -- a JSON object
    private_hosts TEXT NOT NULL, -- a JSON array of rules
    last_event    BIGINT NOT NULL,
    creates_due   BIGINT NOT NULL, -- when its allowance of creates is whole again
    created_at    BIGINT NOT NULL
);
INSERT INTO tenants VALUES ('default', 'default', '{}', '[]', 0, 0, 0);

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE, -- the key's SHA-256
    ending     TEXT NOT NULL,        -- its last characters
    network    TEXT,                 -- a JSON object: what the sandboxes of an agent's key get
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);

CREATE TABLE audit_lines (
    id          TEXT PRIMARY KEY, -- the request's
    tenant      TEXT NOT NULL,    -- it may be gone
    tenant_name TEXT NOT NULL,
    time        BIGINT NOT NULL,
    key_id      TEXT,
    key_name    TEXT,
    sandbox     TEXT,
    address     TEXT NOT NULL,
    method      TEXT NOT NULL,
    path        TEXT NOT NULL,
    status      INTEGER,
    made        TEXT NOT NULL     -- ids, with spaces between them
);
CREATE INDEX audit_lines_by_tenant ON audit_lines (tenant, id);

CREATE TABLE events (
    tenant  TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    number  BIGINT NOT NULL,
    time    BIGINT NOT NULL,
    sandbox TEXT NOT NULL,
    kind    TEXT NOT NULL,
    detail  TEXT,
    PRIMARY KEY (tenant, number)
);

CREATE TABLE sandboxes (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL REFERENCES tenants (id),
    host            TEXT NOT NULL,
    epoch           BIGINT NOT NULL, -- rises with each change of state, which must name the one that it began from
    state           TEXT NOT NULL,
    template        TEXT NOT NULL,
    cpus            INTEGER NOT NULL,
    memory_mib      INTEGER NOT NULL,
    disk_mib        INTEGER NOT NULL,
    env             TEXT NOT NULL, -- a JSON object
    defaults        TEXT NOT NULL, -- a JSON object: what its template says of commands
    labels          TEXT NOT NULL, -- a JSON object, repeated in sandbox_labels for searching
    machine         TEXT,          -- the folder of its VM and disk
    snapshot        TEXT,          -- what it is suspended to
    resume_as       TEXT,          -- the state that it goes back to, after a host's shutdown or a move
    resumed_from    TEXT,          -- in a fleet, the last stored snapshot that it was suspended to
    lost_as         TEXT,          -- the state that it has again if its lost host returns
    lineage         TEXT NOT NULL, -- the id of the first sandbox of its family
    checkpoint      TEXT,          -- the last that it took or came from
    forked_from     TEXT,
    policy          TEXT,          -- a JSON object
    network         TEXT,          -- a JSON object
    ingress         TEXT,          -- a JSON object
    notice          TEXT,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT,
    failure         TEXT,
    idempotency_key TEXT,
    request_digest  TEXT
);
CREATE INDEX sandboxes_by_tenant ON sandboxes (tenant, id);
CREATE INDEX sandboxes_by_state ON sandboxes (tenant, state, id);
CREATE INDEX sandboxes_by_lineage ON sandboxes (tenant, lineage, id);
CREATE INDEX sandboxes_with_machine ON sandboxes (host) WHERE machine IS NOT NULL;
CREATE INDEX sandboxes_parked ON sandboxes (host) WHERE resume_as IS NOT NULL;
CREATE INDEX sandboxes_by_snapshot ON sandboxes (snapshot) WHERE snapshot IS NOT NULL;
CREATE INDEX sandboxes_by_resumption ON sandboxes (resumed_from) WHERE resumed_from IS NOT NULL;
CREATE INDEX sandboxes_by_checkpoint ON sandboxes (checkpoint) WHERE checkpoint IS NOT NULL;
CREATE INDEX sandboxes_by_expiry ON sandboxes (expires_at) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX sandboxes_by_idempotency_key ON sandboxes (tenant, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

-- A value of 64 characters or more is kept as its SHA-256, here and in checkpoint_labels: PostgreSQL indexes no long one.
CREATE TABLE sandbox_labels (
    sandbox TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (sandbox, name)
);
CREATE INDEX sandbox_labels_by_value ON sandbox_labels (tenant, name, value, sandbox);

CREATE TABLE checkpoints (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL REFERENCES tenants (id),
    sandbox    TEXT NOT NULL, -- it may be gone
    lineage    TEXT NOT NULL,
    parent     TEXT,
    kind       TEXT NOT NULL,
    origin     TEXT NOT NULL,
    name       TEXT,
    labels     TEXT NOT NULL, -- a JSON object, repeated in checkpoint_labels for searching
    snapshot   TEXT NOT NULL, -- several checkpoints of a suspended sandbox share one
    template   TEXT NOT NULL,
    cpus       INTEGER NOT NULL,
    memory_mib INTEGER NOT NULL,
    disk_mib   INTEGER NOT NULL,
    env        TEXT NOT NULL,
    defaults   TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX checkpoints_by_tenant ON checkpoints (tenant, id);
CREATE INDEX checkpoints_by_sandbox ON checkpoints (tenant, sandbox, id);
CREATE INDEX checkpoints_by_lineage ON checkpoints (tenant, lineage, id);
CREATE INDEX checkpoints_by_name ON checkpoints (tenant, name, id) WHERE name IS NOT NULL;
CREATE INDEX checkpoints_by_parent ON checkpoints (parent);
CREATE INDEX checkpoints_by_snapshot ON checkpoints (snapshot);

CREATE TABLE checkpoint_labels (
    checkpoint TEXT NOT NULL REFERENCES checkpoints (id) ON DELETE CASCADE,
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    value      TEXT NOT NULL,
    PRIMARY KEY (checkpoint, name)
);
CREATE INDEX checkpoint_labels_by_value ON checkpoint_labels (tenant, name, value, checkpoint);

CREATE TABLE builds (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL REFERENCES tenants (id),
    host        TEXT NOT NULL,
    template    TEXT NOT NULL,
    state       TEXT NOT NULL,
    source      TEXT NOT NULL, -- in words
    snapshot    TEXT,          -- once it is ready: its disk
    blueprint   TEXT,          -- once it is ready: a JSON object
    failure     TEXT,
    failed_step INTEGER,
    created_at  BIGINT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX builds_by_template ON builds (tenant, template, id);
CREATE INDEX builds_by_tenant ON builds (tenant, id);
CREATE INDEX builds_unfinished ON builds (id) WHERE finished_at IS NULL;
CREATE INDEX builds_by_snapshot ON builds (snapshot) WHERE snapshot IS NOT NULL;

CREATE TABLE build_lines (
    build  TEXT NOT NULL REFERENCES builds (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    time   BIGINT NOT NULL,
    kind   TEXT NOT NULL,
    text   TEXT NOT NULL,
    PRIMARY KEY (build, number)
);

-- The build cache.
CREATE TABLE build_steps (
    tenant   TEXT NOT NULL,
    digest   TEXT NOT NULL, -- of the step and of the disk that it began from
    snapshot TEXT NOT NULL,
    used_at  BIGINT NOT NULL,
    PRIMARY KEY (tenant, digest)
);
CREATE INDEX build_steps_by_use ON build_steps (used_at);
CREATE INDEX build_steps_by_snapshot ON build_steps (snapshot);

CREATE TABLE template_tags (
    tenant   TEXT NOT NULL,
    template TEXT NOT NULL,
    tag      TEXT NOT NULL,
    build    TEXT NOT NULL REFERENCES builds (id) ON DELETE CASCADE,
    moved_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, template, tag)
);
CREATE INDEX template_tags_by_build ON template_tags (build);

CREATE TABLE template_pools (
    tenant   TEXT NOT NULL,
    template TEXT NOT NULL,
    tag      TEXT NOT NULL,
    least    INTEGER NOT NULL,
    most     INTEGER NOT NULL,
    PRIMARY KEY (tenant, template, tag)
);

-- A template, booted at one size. One that comes with Firepit has the tenant '*', here and in template_pools.
CREATE TABLE template_snapshots (
    tenant      TEXT NOT NULL,
    fingerprint TEXT NOT NULL, -- a digest of the template's disk and blueprint
    platform    TEXT NOT NULL, -- a digest of the kernel, agent, VMM and CA
    cpus        INTEGER NOT NULL,
    memory_mib  INTEGER NOT NULL,
    disk_mib    INTEGER NOT NULL,
    snapshot    TEXT NOT NULL,
    held_until  BIGINT NOT NULL, -- in a fleet, each host that uses it keeps this ahead
    PRIMARY KEY (tenant, fingerprint, platform, cpus, memory_mib, disk_mib)
);
CREATE INDEX template_snapshots_by_snapshot ON template_snapshots (snapshot);

-- The installation's CA. Sealed columns are encrypted under the master key.
CREATE TABLE authority (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    certificate TEXT NOT NULL,
    sealed_key  TEXT NOT NULL
);

CREATE TABLE secrets (
    tenant       TEXT NOT NULL REFERENCES tenants (id),
    name         TEXT NOT NULL,
    binding      TEXT NOT NULL, -- a JSON object; the value opens only beside these very bytes
    placeholder  TEXT NOT NULL,
    sealed_value TEXT NOT NULL,
    version      INTEGER NOT NULL,
    labels       TEXT NOT NULL, -- a JSON object
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE egress_logs (
    sandbox     TEXT PRIMARY KEY, -- it may be gone
    tenant      TEXT NOT NULL,
    orphaned_at BIGINT            -- when its sandbox was first found to be gone
);
CREATE INDEX egress_logs_by_orphaning ON egress_logs (orphaned_at);

CREATE TABLE egress_batches (
    sandbox TEXT NOT NULL REFERENCES egress_logs (sandbox) ON DELETE CASCADE,
    last    BIGINT NOT NULL, -- the number of its last line
    lines   TEXT NOT NULL,   -- a JSON array
    PRIMARY KEY (sandbox, last)
);
