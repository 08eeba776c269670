-- The token that the gateway last minted for a secret, with the refresh token that replaced the secret's own.
ALTER TABLE secrets ADD COLUMN sealed_token TEXT;
ALTER TABLE secrets ADD COLUMN renewal_status TEXT; -- a JSON object
-- Rises with each write of those two, which must name the number that it began from.
ALTER TABLE secrets ADD COLUMN token_number BIGINT NOT NULL DEFAULT 0;

-- E2B's id of a secret is part of its placeholder.
CREATE INDEX secrets_by_placeholder ON secrets (tenant, placeholder);
