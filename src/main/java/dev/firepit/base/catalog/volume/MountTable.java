package dev.firepit.base.catalog.volume;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The table {@code volume_mounts}. A sandbox's rows are deleted with it. */
@Singleton
public final class MountTable {
    private static final int MAX_NAMED_SANDBOXES = 10;

    private final Catalog catalog;

    public MountTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** The sandbox's mounts, in the order of their paths. */
    public List<MountRow> of(String sandbox) {
        return ofEach(List.of(sandbox)).getOrDefault(sandbox, List.of());
    }

    /** The mounts of those of these sandboxes that have any. */
    public Map<String, List<MountRow>> ofEach(List<String> sandboxes) {
        if (sandboxes.isEmpty()) {
            return Map.of();
        }
        var select = Statement.of(
                "SELECT m.*, v.name FROM volume_mounts m JOIN volumes v ON v.id = m.volume WHERE m.sandbox IN (%s) ORDER BY m.path"
                        .formatted(PageQuery.placeholders(sandboxes)),
                sandboxes.toArray());
        return catalog.query(select, row -> Map.entry(row.getString("sandbox"), read(row))).stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    }

    private static MountRow read(ResultSet row) throws SQLException {
        return new MountRow(
                row.getString("path"),
                row.getString("volume"),
                row.getString("name"),
                row.getString("subpath"),
                row.getInt("read_only") == 1);
    }

    /** The host whose store has one of the sandbox's volumes, and so the only one that can run it. */
    public Optional<String> homeOf(String sandbox) {
        var select = Statement.of(
                "SELECT v.host FROM volume_mounts m JOIN volumes v ON v.id = m.volume WHERE m.sandbox = ? AND v.host IS NOT NULL",
                sandbox);
        return catalog.query(select, row -> row.getString(1)).stream().findFirst();
    }

    /** The statements that add mounts to a sandbox. They fail if a volume has been deleted. */
    public List<Statement> inserts(String sandbox, List<MountRow> mounts) {
        var statements = new ArrayList<Statement>();
        for (MountRow mount : mounts) {
            statements.add(lockVolume(catalog, mount.volume(), "KEY SHARE")
                    .orElse(() -> FirepitException.inField(
                            ErrorCode.VOLUME_NOT_FOUND,
                            "volumes",
                            "the volume '%s' has just been deleted".formatted(mount.name()))));
            statements.add(new Insert("volume_mounts")
                    .set("sandbox", sandbox)
                    .set("path", mount.path())
                    .set("volume", mount.volume())
                    .set("subpath", mount.subpath())
                    .set("read_only", mount.readOnly() ? 1 : 0)
                    .statement());
        }
        return statements;
    }

    public void add(SandboxRow sandbox, MountRow mount) {
        var statements = new ArrayList<>(List.of(SandboxTable.unchangedSince(sandbox)));
        statements.addAll(inserts(sandbox.id(), List.of(mount)));
        catalog.writeAsOwner(statements);
    }

    /** Raises the epoch of a sandbox that has no VM, so that a host which is just starting it with the mount fails. */
    public void remove(SandboxRow sandbox, String path) {
        var statements = new ArrayList<>(List.of(
                SandboxTable.unchangedSince(sandbox),
                Statement.of("DELETE FROM volume_mounts WHERE sandbox = ? AND path = ?", sandbox.id(), path)));
        if (!sandbox.status().isInMemory()) {
            statements.add(Statement.of("UPDATE sandboxes SET epoch = epoch + 1 WHERE id = ?", sandbox.id()));
        }
        catalog.writeAsOwner(statements);
    }

    /** Fails if a sandbox has the volume, and otherwise keeps any from getting it until the transaction ends. */
    static void requireUnmounted(Catalog catalog, Connection connection, Volume volume) throws SQLException {
        lockVolume(catalog, volume.id(), "UPDATE").run(connection);
        List<String> sandboxes = Statement.of(
                        "SELECT DISTINCT sandbox FROM volume_mounts WHERE volume = ? ORDER BY sandbox LIMIT ?",
                        volume.id(),
                        MAX_NAMED_SANDBOXES + 1)
                .query(connection, row -> row.getString(1));
        if (!sandboxes.isEmpty()) {
            throw new FirepitException(
                    ErrorCode.VOLUME_IN_USE,
                    "the volume '%s' is mounted in %s%s; delete those sandboxes, or remove their mounts with `%s`"
                            .formatted(
                                    volume.name(),
                                    sandboxes.stream()
                                            .limit(MAX_NAMED_SANDBOXES)
                                            .collect(Collectors.joining(", ")),
                                    sandboxes.size() > MAX_NAMED_SANDBOXES ? " and more" : "",
                                    Hint.command("unmount ID PATH")));
        }
    }

    /** SQLite has one writer at a time, and no locks on rows. */
    private static Statement lockVolume(Catalog catalog, String id, String strength) {
        return Statement.of("SELECT 1 FROM volumes WHERE id = ?" + (catalog.isShared() ? " FOR " + strength : ""), id);
    }
}
