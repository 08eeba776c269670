-- The links that open one private port to a browser. A link's token is derived from its id, and isn't stored.
CREATE TABLE preview_links (
    id         TEXT PRIMARY KEY,
    sandbox    TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    port       INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX preview_links_by_sandbox ON preview_links (sandbox, id);
