-- The requests that wait for a person's approval. A row goes when its wait ends, and the events keep the outcome.
CREATE TABLE approvals (
    id             TEXT PRIMARY KEY,
    tenant         TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    sandbox        TEXT NOT NULL, -- it may be gone
    host           TEXT NOT NULL, -- whose gateway holds the request
    sealed_request TEXT NOT NULL, -- a JSON object
    created_at     BIGINT NOT NULL,
    expires_at     BIGINT NOT NULL
);
CREATE INDEX approvals_by_tenant ON approvals (tenant, id);
CREATE INDEX approvals_by_expiry ON approvals (expires_at);
