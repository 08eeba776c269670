-- A grant names a secret's id, which ends with the secret, so a later one of the same name inherits no grant.
-- Secrets and grants from before this column share the empty id, which no new secret gets.
ALTER TABLE secrets ADD COLUMN id TEXT NOT NULL DEFAULT '';

-- A header rule may name a secret before it exists. This is the id that the next secret of that name gets.
CREATE TABLE reserved_secret_ids (
    tenant TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    name   TEXT NOT NULL,
    id     TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);
