package dev.firepit.app.server;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.maintenance.CatalogUpgrade;
import jakarta.inject.Singleton;

/** The catalog's migration during this start. One phase begins it, and a later one makes it final. */
@Singleton
final class StartupMigration {
    private final CatalogUpgrade upgrade;
    private final Catalog catalog;
    private boolean upgrading;

    StartupMigration(PreparedHost host, Catalog catalog) {
        this.upgrade = new CatalogUpgrade(host.data());
        this.catalog = catalog;
    }

    void begin() {
        upgrading = upgrade.begin(catalog);
    }

    /** Whether this start found an outdated catalog. The next start puts that back, unless {@link #finish} is called. */
    boolean isUpgrade() {
        return upgrading;
    }

    void finish() {
        if (upgrading) {
            upgrade.finish();
        }
    }
}
