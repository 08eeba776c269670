package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;

/** Tells whether a fleet still has a host of the previous release, which leaves no row in {@code hosts_with_secret_ids}. */
@Singleton
public final class HostReleases {
    private final Catalog catalog;

    public HostReleases(Catalog catalog) {
        this.catalog = catalog;
    }

    public boolean areAllUpgraded() {
        var olderHost = Statement.of("""
                SELECT 1 FROM hosts h WHERE NOT lost AND NOT EXISTS
                    (SELECT 1 FROM hosts_with_secret_ids k WHERE k.host = h.id AND k.epoch = h.epoch) LIMIT 1
                """);
        return !catalog.isShared() || !catalog.exists(olderHost);
    }

    /** Refuses a feature that a host of the previous release would ignore. */
    public void requireAllUpgraded(String feature) {
        if (!areAllUpgraded()) {
            throw new FirepitException(
                    ErrorCode.WRONG_STATE,
                    "a host of the fleet runs a release without %s; upgrade it first".formatted(feature));
        }
    }
}
