CREATE TABLE webhooks (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    name            TEXT,
    url             TEXT NOT NULL,
    format          TEXT NOT NULL,
    kinds           TEXT NOT NULL,    -- kinds of event, with a space before and after each; empty for all
    enabled         INTEGER NOT NULL, -- 0 or 1
    sealed_secret   TEXT NOT NULL,
    sealed_previous TEXT,             -- the secret before the last rotation
    rotated_at      BIGINT,
    created_at      BIGINT NOT NULL,
    last_attempt_at BIGINT,
    last_failure    TEXT,             -- of that attempt
    dropped         BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX webhooks_by_tenant ON webhooks (tenant);

-- A delivery is written with its event. It holds a copy of the event and of the sandbox, since it can outlive both.
CREATE TABLE webhook_deliveries (
    webhook         TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    time            BIGINT NOT NULL,
    sandbox         TEXT NOT NULL,
    kind            TEXT NOT NULL,
    detail          TEXT,
    details         TEXT,
    cause           TEXT,
    request         TEXT,
    key_id          TEXT,
    key_name        TEXT,
    name            TEXT,
    template        TEXT,
    labels          TEXT,             -- a JSON object, until it is delivered
    state           TEXT NOT NULL,    -- pending, delivered or failed
    attempts        INTEGER NOT NULL, -- those that have ended
    due_at          BIGINT,           -- while it is pending; 0 for a first attempt
    claimed_by      TEXT,             -- the host that is sending it
    claimed_until   BIGINT,
    last_attempt_at BIGINT,
    last_status     INTEGER,
    last_failure    TEXT,
    PRIMARY KEY (webhook, number)
);
CREATE INDEX webhook_deliveries_by_state ON webhook_deliveries (webhook, state, number);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook, due_at, number) WHERE due_at IS NOT NULL;
CREATE INDEX webhook_deliveries_untried ON webhook_deliveries (webhook, sandbox, number) WHERE due_at = 0;
CREATE INDEX webhook_deliveries_large ON webhook_deliveries (webhook) WHERE octet_length(labels) > 1024;
