-- The templates whose builds have used an entry of the build cache. An entry goes when the last of them is deleted.
-- An entry from before this table has no row until it is used again, and until then can only expire.
CREATE TABLE build_step_users (
    tenant   TEXT NOT NULL,
    digest   TEXT NOT NULL,
    template TEXT NOT NULL,
    PRIMARY KEY (tenant, digest, template),
    FOREIGN KEY (tenant, digest) REFERENCES build_steps (tenant, digest) ON DELETE CASCADE
);
CREATE INDEX build_step_users_by_template ON build_step_users (tenant, template);
