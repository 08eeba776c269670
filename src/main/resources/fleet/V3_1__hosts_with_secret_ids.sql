-- A host notes here each epoch that it begins with a version that knows secrets' ids. The release before doesn't, so a
-- host with no row, or with an earlier epoch in its row, runs that release or has gone back to it.
CREATE TABLE hosts_with_secret_ids (
    host  TEXT PRIMARY KEY REFERENCES hosts (id) ON DELETE CASCADE,
    epoch BIGINT NOT NULL
);
