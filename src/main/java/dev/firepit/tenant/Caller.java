package dev.firepit.tenant;

import static dev.firepit.base.error.ErrorCode.FORBIDDEN;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;

/**
 * Who made a request, and for which tenant.
 *
 * @param tenant the key's own tenant, or another that an operator has named
 * @param named whether the request named its tenant explicitly
 */
public record Caller(ApiKey key, Tenant tenant, boolean named) {
    public boolean has(Scope scope) {
        return key.scope().covers(scope);
    }

    public void require(Scope needed) {
        if (!has(needed)) {
            throw new FirepitException(
                    FORBIDDEN,
                    "this call needs a key with the scope '%s', and this one has '%s'"
                            .formatted(needed.wireName(), key.scope().wireName()));
        }
    }

    /** Requires a key of the operator's tenant, for calls that concern the whole host. */
    public void requireOperator(Scope needed) {
        if (!key.tenant().equals(TenantId.DEFAULT)) {
            throw new FirepitException(
                    FORBIDDEN,
                    "this call concerns the whole host, and needs a key of the operator's tenant, 'default'");
        }
        require(needed);
    }
}
