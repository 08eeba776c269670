-- An event of a tenant alone has an empty sandbox. Those that an older version wrote have no cause.
ALTER TABLE events ADD COLUMN details TEXT; -- a JSON object of strings
ALTER TABLE events ADD COLUMN cause TEXT;
ALTER TABLE events ADD COLUMN request TEXT;
ALTER TABLE events ADD COLUMN key_id TEXT;
ALTER TABLE events ADD COLUMN key_name TEXT;

-- What was done to sandboxes. A line outlives its sandbox and its tenant.
CREATE TABLE history_lines (
    id       TEXT PRIMARY KEY, -- sorts by time
    tenant   TEXT NOT NULL,
    sandbox  TEXT NOT NULL,
    time     BIGINT NOT NULL,
    type     TEXT NOT NULL,
    cause    TEXT NOT NULL,
    request  TEXT,
    key_id   TEXT,
    key_name TEXT,
    body     TEXT NOT NULL,    -- a JSON object
    process  TEXT,             -- names a command or a cell until its outcome is known
    outcome  TEXT              -- a JSON object
);
CREATE INDEX history_lines_by_sandbox ON history_lines (sandbox, id);
CREATE INDEX history_lines_by_tenant ON history_lines (tenant, id);
CREATE INDEX history_lines_unfinished ON history_lines (sandbox, process) WHERE process IS NOT NULL;

CREATE TABLE orphaned_histories (
    sandbox     TEXT PRIMARY KEY,
    orphaned_at BIGINT NOT NULL -- when the sandbox was deleted
);
CREATE INDEX orphaned_histories_by_time ON orphaned_histories (orphaned_at);

-- A row is a span of time in which a sandbox held the same resources and labels, or a tenant stored the same amount;
-- or else it is a sandbox's traffic in one quarter of an hour. It outlives its sandbox and its tenant.
CREATE TABLE usage_records (
    id             TEXT PRIMARY KEY,
    tenant         TEXT NOT NULL,
    tenant_name    TEXT NOT NULL,
    sandbox        TEXT NOT NULL,   -- empty for what belongs to the tenant alone
    labels         TEXT NOT NULL,   -- a JSON object
    started_at     BIGINT NOT NULL,
    ended_at       BIGINT NOT NULL, -- the largest BIGINT until the span ends; for traffic, the same as started_at
    cpus           INTEGER NOT NULL DEFAULT 0,
    memory_mib     INTEGER NOT NULL DEFAULT 0,
    disk_mib       INTEGER NOT NULL DEFAULT 0,
    stored_mib     BIGINT NOT NULL DEFAULT 0,
    sent_bytes     BIGINT NOT NULL DEFAULT 0,
    received_bytes BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX usage_records_by_sandbox ON usage_records (sandbox, ended_at);
CREATE INDEX usage_records_by_tenant ON usage_records (tenant, ended_at);
CREATE INDEX usage_records_by_end ON usage_records (ended_at);

-- When each host's VMs were last known to exist. The usage of a VM that vanished ends there.
CREATE TABLE usage_heartbeats (
    host    TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
