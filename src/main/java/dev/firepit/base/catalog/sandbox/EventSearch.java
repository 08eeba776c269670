package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Searches the table {@code events} by kind and sandbox, and adds what each sandbox that still exists is now. */
@Singleton
public final class EventSearch {
    /** The conditions of a search. There must be at least one kind. */
    public record Filter(List<String> kinds, Optional<String> sandbox, boolean newestFirst) {}

    private final Catalog catalog;

    EventSearch(Catalog catalog) {
        this.catalog = catalog;
    }

    public List<DescribedEvent> find(TenantId tenant, Filter filter, long offset, int limit) {
        var values = new ArrayList<Object>(List.of(tenant));
        values.addAll(filter.kinds);
        filter.sandbox.ifPresent(values::add);
        values.addAll(List.of(limit, offset));
        String sql = """
                SELECT e.*, s.name, s.template, s.labels FROM events e LEFT JOIN sandboxes s ON s.id = e.sandbox
                WHERE e.tenant = ? AND e.kind IN (%s)%s ORDER BY e.number %s LIMIT ? OFFSET ?
                """.formatted(
                        PageQuery.placeholders(filter.kinds),
                        filter.sandbox.isPresent() ? " AND e.sandbox = ?" : "",
                        filter.newestFirst ? "DESC" : "ASC");
        return catalog.query(Statement.of(sql, values.toArray()), DescribedEvent::read);
    }
}
