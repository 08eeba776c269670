package dev.firepit.catalog;

import static dev.firepit.catalog.Catalog.TENANT;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The table {@code build_steps}. */
@Singleton
public final class StepTable {
    private static final String BY_KEY = " WHERE tenant = ? AND digest = ?";

    private final Catalog catalog;

    StepTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<String> snapshot(String digest) {
        return catalog
                .query(
                        Statement.of("SELECT snapshot FROM build_steps" + BY_KEY, TENANT, digest),
                        row -> row.getString(1))
                .stream()
                .findFirst();
    }

    /** The digests of the steps, the longest unused first. */
    public List<String> unusedSince(Instant time, int limit) {
        return catalog.query(
                Statement.of(
                        "SELECT digest FROM build_steps WHERE tenant = ? AND used_at < ? ORDER BY used_at LIMIT ?",
                        TENANT,
                        time.toEpochMilli(),
                        limit),
                row -> row.getString(1));
    }

    public void put(String digest, String snapshot) {
        catalog.write(List.of(
                deletion(digest),
                new Insert("build_steps")
                        .set("tenant", TENANT)
                        .set("digest", digest)
                        .set("snapshot", snapshot)
                        .set("used_at", System.currentTimeMillis())
                        .statement()));
    }

    public void touch(String digest) {
        catalog.write(Statement.of(
                "UPDATE build_steps SET used_at = ?" + BY_KEY, System.currentTimeMillis(), TENANT, digest));
    }

    public void delete(String digest) {
        catalog.write(deletion(digest));
    }

    private static Statement deletion(String digest) {
        return Statement.of("DELETE FROM build_steps" + BY_KEY, TENANT, digest);
    }
}
