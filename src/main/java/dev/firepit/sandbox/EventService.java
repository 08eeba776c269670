package dev.firepit.sandbox;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;
import java.util.List;

/** Lists the events of a tenant's sandboxes in order, and deletes old ones. */
@Singleton
public final class EventService {
    private final EventTable table;
    private final int kept;

    EventService(Settings settings, EventTable table) {
        this.table = table;
        kept = settings.retention().eventsKept();
    }

    public List<EventTable.Row> after(TenantId tenant, long number, int limit) {
        RequestLimits.checkRange("limit", limit, 1, Page.MAX_ITEMS);
        return table.after(tenant, number, limit);
    }

    /** The number of the tenant's latest event, or 0. */
    public long last(TenantId tenant) {
        return table.last(tenant);
    }

    public void trim() {
        table.trim(kept);
    }
}
