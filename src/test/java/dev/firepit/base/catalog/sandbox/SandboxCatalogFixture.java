package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.flywaydb.core.Flyway;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteDataSource;

/** The sandbox tables on a real SQLite catalog, whose sandboxes are rows without VMs. */
public final class SandboxCatalogFixture {
    public final Catalog catalog;
    public final SandboxChanges changes = new SandboxChanges();
    public final SandboxTable table;
    public final SandboxUpdates updates;
    public final SandboxStatusWriter statuses;

    public SandboxCatalogFixture(Path folder) {
        var source = new SQLiteDataSource();
        // These tests need no durability, and a sync at each commit would take most of their time.
        source.setUrl(Catalog.url(folder.resolve("catalog.db")).replace("synchronous=FULL", "synchronous=OFF"));
        catalog = new Catalog(
                source,
                Flyway.configure().dataSource(source).locations("catalog").load());
        catalog.migrate();
        table = new SandboxTable(catalog, changes);
        updates = new SandboxUpdates(catalog, changes);
        statuses = new SandboxStatusWriter(catalog, changes);
    }

    /** Inserts a sandbox that is running on the machine {@code vm}. */
    public SandboxRow create(@Nullable String policy, @Nullable Instant expiresAt) {
        String id = Ids.next();
        table.insert(List.of(new SandboxRow(
                DEFAULT,
                id,
                null,
                table.newOwnership(),
                new Running("vm", null),
                new SandboxSpec("base", 1, 512, 1024, Map.of(), "{}"),
                new SandboxRow.Ancestry(id, null, null),
                Map.of(),
                policy,
                null,
                null,
                Instant.EPOCH,
                expiresAt,
                null)));
        return table.find(id).orElseThrow();
    }

    public SandboxRow reread(SandboxRow row) {
        return table.find(row.id()).orElseThrow();
    }

    /** The kinds of the sandbox's events, oldest first. */
    public List<String> events(SandboxRow row) {
        return catalog.query(
                Statement.of("SELECT kind FROM events WHERE sandbox = ? ORDER BY number", row.id()),
                event -> event.getString(1));
    }

    public static void assertRefused(ErrorCode code, ThrowingCallable step) {
        assertThatThrownBy(step)
                .isInstanceOfSatisfying(
                        FirepitException.class,
                        failure -> assertThat(failure.code()).isEqualTo(code));
    }
}
