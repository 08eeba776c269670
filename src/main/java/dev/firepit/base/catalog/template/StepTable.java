package dev.firepit.base.catalog.template;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The table {@code build_steps}, which is the build cache: the snapshot that each step of a build produced. */
@Singleton
public final class StepTable {
    private static final String BY_KEY = " WHERE tenant = ? AND digest = ?";

    public record Step(TenantId tenant, String digest) {}

    private final Catalog catalog;

    StepTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<String> snapshot(Step step) {
        return catalog
                .query(
                        Statement.of("SELECT snapshot FROM build_steps" + BY_KEY, step.tenant, step.digest),
                        row -> row.getString(1))
                .stream()
                .findFirst();
    }

    /** Returns the steps that have not been used since this time, least recently used first. */
    public List<Step> unusedSince(Instant time, int limit) {
        return catalog.query(
                Statement.of(
                        "SELECT tenant, digest FROM build_steps WHERE used_at < ? ORDER BY used_at LIMIT ?",
                        time.toEpochMilli(),
                        limit),
                row -> new Step(TenantId.read(row), row.getString("digest")));
    }

    public List<Step> of(TenantId tenant) {
        return catalog.query(
                Statement.of("SELECT digest FROM build_steps WHERE tenant = ?", tenant),
                row -> new Step(tenant, row.getString(1)));
    }

    public void put(Step step, String snapshot) {
        catalog.write(new Insert("build_steps")
                .set("tenant", step.tenant)
                .set("digest", step.digest)
                .set("snapshot", snapshot)
                .set("used_at", System.currentTimeMillis())
                .replacing("tenant", "digest"));
    }

    public void touch(Step step) {
        catalog.write(Statement.of(
                "UPDATE build_steps SET used_at = ?" + BY_KEY, System.currentTimeMillis(), step.tenant, step.digest));
    }

    public void delete(Step step) {
        catalog.write(Statement.of("DELETE FROM build_steps" + BY_KEY, step.tenant, step.digest));
    }
}
