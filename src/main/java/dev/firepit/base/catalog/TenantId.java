package dev.firepit.base.catalog;

import java.sql.ResultSet;
import java.sql.SQLException;

/** The id of the tenant that owns a record. */
public record TenantId(String value) {
    /** The operator's own tenant, which every installation has. */
    public static final TenantId DEFAULT = new TenantId("default");

    /** Stands for all tenants, as the owner of built-in templates and their data. It has no key and no sandbox. */
    public static final TenantId EVERYONE = new TenantId("*");

    public static TenantId read(ResultSet row) throws SQLException {
        return new TenantId(row.getString("tenant"));
    }

    @Override
    public String toString() {
        return value;
    }
}
