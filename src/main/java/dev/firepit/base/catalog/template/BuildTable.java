package dev.firepit.base.catalog.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The tables {@code builds} and {@code build_lines}. */
@Singleton
public final class BuildTable {
    public record Row(
            String id,
            String template,
            String state,
            String source,
            @Nullable String snapshot,
            @Nullable String blueprint,
            @Nullable String failure,
            int failedStep,
            Instant createdAt,
            @Nullable Instant finishedAt) {}

    public record Line(int number, Instant time, String kind, String text) {}

    private final Catalog catalog;
    private final ChangeNotifier changes;

    BuildTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public void insert(TenantId tenant, String id, String template, String state, String source) {
        catalog.write(new Insert("builds")
                .set("id", id)
                .set("tenant", tenant)
                .set("host", catalog.host())
                .set("template", template)
                .set("state", state)
                .set("source", source)
                .set("created_at", System.currentTimeMillis())
                .statement());
    }

    public Optional<Row> find(TenantId tenant, String id) {
        return catalog
                .query(new PageQuery("builds", tenant).where("t.id = ?", id).page("", 1, false), BuildTable::read)
                .stream()
                .findFirst();
    }

    /** The ids of this host's builds that haven't ended. */
    public List<String> unfinished() {
        return catalog.query(
                Statement.of("SELECT id FROM builds WHERE finished_at IS NULL AND host = ?", catalog.host()),
                row -> row.getString(1));
    }

    /** Newest first. */
    public List<Row> list(TenantId tenant, Optional<String> template, String after, int limit) {
        return catalog.query(
                new PageQuery("builds", tenant).equal("template", template).page(after, limit, true), BuildTable::read);
    }

    public List<String> templates(TenantId tenant) {
        return catalog.query(
                Statement.of("SELECT DISTINCT template FROM builds WHERE tenant = ? ORDER BY template", tenant),
                row -> row.getString(1));
    }

    public void setState(String id, String state, String source) {
        catalog.write(Statement.of(
                        "UPDATE builds SET state = ?, source = ? WHERE id = ? AND finished_at IS NULL",
                        state,
                        source,
                        id)
                .orElse(BuildTable::abandonedError));
    }

    /** Makes the build ready and moves the tags to it, in one step. */
    public void succeed(
            TenantId tenant,
            String id,
            String state,
            String snapshot,
            String blueprint,
            String template,
            List<String> tags) {
        var statements = new ArrayList<>(TagTable.moveStatements(tenant, template, tags, id));
        statements.add(Statement.of(
                        "UPDATE builds SET state = ?, snapshot = ?, blueprint = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL",
                        state,
                        snapshot,
                        blueprint,
                        System.currentTimeMillis(),
                        id)
                .orElse(BuildTable::abandonedError));
        changes.write(ChangeNotifier.Topic.TEMPLATES, statements);
    }

    public void fail(String id, String state, String failure, int step) {
        catalog.write(Statement.of(
                "UPDATE builds SET state = ?, failure = ?, failed_step = ?, finished_at = ? WHERE id = ? AND finished_at IS NULL",
                state,
                failure,
                step,
                System.currentTimeMillis(),
                id));
    }

    /** Deletes builds, together with their tags and logs. */
    public void delete(List<String> ids) {
        changes.write(
                ChangeNotifier.Topic.TEMPLATES,
                ids.stream()
                        .map(id -> Statement.of("DELETE FROM builds WHERE id = ?", id))
                        .toList());
    }

    public void append(String build, List<Line> lines) {
        catalog.write(lines.stream()
                .map(line -> new Insert("build_lines")
                        .set("build", build)
                        .set("number", line.number)
                        .set("time", line.time.toEpochMilli())
                        .set("kind", line.kind)
                        .set("text", line.text)
                        .statement())
                .toList());
    }

    public List<Line> lines(String build, long after, int limit) {
        return catalog.query(
                Statement.of(
                        "SELECT * FROM build_lines WHERE build = ? AND number > ? ORDER BY number LIMIT ?",
                        build,
                        after,
                        limit),
                row -> new Line(
                        row.getInt("number"),
                        Instant.ofEpochMilli(row.getLong("time")),
                        row.getString("kind"),
                        row.getString("text")));
    }

    private static FirepitException abandonedError() {
        return new FirepitException(
                BUILD_FAILED,
                "the build has already been marked as ended, as happens when its host loses its lease; start it again");
    }

    private static Row read(ResultSet row) throws SQLException {
        return new Row(
                row.getString("id"),
                row.getString("template"),
                row.getString("state"),
                row.getString("source"),
                row.getString("snapshot"),
                row.getString("blueprint"),
                row.getString("failure"),
                row.getInt("failed_step"),
                Instant.ofEpochMilli(row.getLong("created_at")),
                Columns.time(row, "finished_at"));
    }

    /** Returns the host that runs the build, or empty once it has ended. */
    public Optional<String> hostOf(TenantId tenant, String id) {
        var select =
                Statement.of("SELECT host FROM builds WHERE tenant = ? AND id = ? AND finished_at IS NULL", tenant, id);
        return catalog.query(select, row -> row.getString(1)).stream().findFirst();
    }
}
