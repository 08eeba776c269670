-- The stepping and instruction sets of a CPU, as words with spaces between them. The release before records neither, so
-- its hosts and snapshots are matched by their compatibility alone.
ALTER TABLE stored_snapshots ADD COLUMN cpu_features TEXT;

-- Not a column of hosts, because that release has prepared statements which read all of those.
CREATE TABLE host_cpus (
    host     TEXT PRIMARY KEY REFERENCES hosts (id) ON DELETE CASCADE,
    features TEXT
);
