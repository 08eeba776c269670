package dev.firepit.base.catalog.template;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The build cache. The table {@code build_steps} has the snapshot that each step of a build produced, and
 * {@code build_step_users} has the templates that used it.
 */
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

    /** Returns the steps that the builds of this template have used, and those of no other. */
    public List<Step> usedOnlyBy(TenantId tenant, String template) {
        var select = Statement.of("""
                SELECT digest FROM build_step_users own WHERE tenant = ? AND template = ? AND NOT EXISTS (
                    SELECT 1 FROM build_step_users other
                    WHERE other.tenant = own.tenant AND other.digest = own.digest AND other.template <> own.template)
                """, tenant, template);
        return catalog.query(select, row -> new Step(tenant, row.getString(1)));
    }

    public void put(Step step, String snapshot, String template) {
        Statement insert = new Insert("build_steps")
                .set("tenant", step.tenant)
                .set("digest", step.digest)
                .set("snapshot", snapshot)
                .set("used_at", System.currentTimeMillis())
                .replacing("tenant", "digest");
        catalog.write(List.of(insert, addUser(step, template)));
    }

    /** Records that a build of the template has just used the step. */
    public void touch(Step step, String template) {
        var update = Statement.of(
                "UPDATE build_steps SET used_at = ?" + BY_KEY, System.currentTimeMillis(), step.tenant, step.digest);
        catalog.write(List.of(update, addUser(step, template)));
    }

    /** Does nothing if the step has been deleted meanwhile. */
    private static Statement addUser(Step step, String template) {
        return Statement.of(
                "INSERT INTO build_step_users (tenant, digest, template) SELECT tenant, digest, ? FROM build_steps"
                        + BY_KEY + " ON CONFLICT DO NOTHING",
                template,
                step.tenant,
                step.digest);
    }

    /** Deletes these steps, and forgets that the template has used any others. */
    public void release(TenantId tenant, String template, List<Step> steps) {
        var forget = Statement.of("DELETE FROM build_step_users WHERE tenant = ? AND template = ?", tenant, template);
        catalog.write(Stream.concat(steps.stream().map(StepTable::deletion), Stream.of(forget))
                .toList());
    }

    public void delete(Step step) {
        catalog.write(deletion(step));
    }

    private static Statement deletion(Step step) {
        return Statement.of("DELETE FROM build_steps" + BY_KEY, step.tenant, step.digest);
    }
}
