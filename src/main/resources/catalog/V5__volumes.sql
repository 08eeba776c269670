CREATE TABLE volumes (
    id                TEXT PRIMARY KEY,
    tenant            TEXT NOT NULL REFERENCES tenants (id),
    name              TEXT NOT NULL,
    host              TEXT,             -- the host whose store has it, unless it is in volumes.dir
    size_mib          INTEGER,
    read_only         INTEGER NOT NULL, -- 1 for a snapshot
    source            TEXT,             -- the name of the volume that it was copied from, which may be gone
    lineage           TEXT NOT NULL,    -- the id of the first of the volumes that it may share blocks with
    used_bytes        BIGINT NOT NULL,
    shared_bytes      BIGINT NOT NULL,  -- the part of used_bytes that an older volume of its lineage has too
    revision          BIGINT NOT NULL,  -- rises with each batch of changes to its files
    measured_revision BIGINT NOT NULL,
    created_at        BIGINT NOT NULL,
    UNIQUE (tenant, name)
);
CREATE INDEX volumes_by_tenant ON volumes (tenant, id);
CREATE INDEX volumes_by_lineage ON volumes (lineage, id);

-- The folders that a host is making or deleting. It deletes any that it finds here when it starts.
CREATE TABLE volume_leftovers (
    id     TEXT PRIMARY KEY,
    host   TEXT NOT NULL,
    shared INTEGER NOT NULL -- 1 if it is in volumes.dir
);
