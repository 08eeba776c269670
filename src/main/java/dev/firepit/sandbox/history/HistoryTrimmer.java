package dev.firepit.sandbox.history;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.HistoryTable;
import dev.firepit.base.settings.RetentionSettings;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Deletes the histories that have outlived their sandboxes for long enough, and the lines beyond the limits. */
@Singleton
public final class HistoryTrimmer {
    /** Lines are counted once they are this old, by when nearly all have left their buffers. */
    private static final Duration SETTLING_TIME = Duration.ofSeconds(1);

    private final HistoryTable table;
    private final RetentionSettings settings;
    private Instant countedUntil = Instant.now();

    HistoryTrimmer(Settings settings, HistoryTable table) {
        this.table = table;
        this.settings = settings.retention();
    }

    /** Only one thread may call it. */
    public void trim() {
        Instant now = Instant.now();
        boolean more = true;
        while (more) {
            more = table.expire(now.minus(settings.historyRetention()));
        }
        Instant until = now.minus(SETTLING_TIME);
        var byTenant = new HashMap<TenantId, Long>();
        for (HistoryTable.Growth growth : table.growth(countedUntil, until)) {
            byTenant.merge(growth.tenant(), growth.lines(), Long::sum);
            if (isDue(growth.lines(), settings.historyLines())) {
                table.trimSandbox(growth.sandbox(), settings.historyLines());
            }
        }
        byTenant.forEach((tenant, lines) -> {
            if (isDue(lines, settings.historyTenantLines())) {
                table.trimTenant(tenant, settings.historyTenantLines());
            }
        });
        countedUntil = until;
    }

    /**
     * A trim counts all of the owner's lines, so it should come once for each hundredth of the limit that is added.
     * Leaving that to chance saves a counter for every sandbox.
     */
    private static boolean isDue(long added, int limit) {
        return ThreadLocalRandom.current().nextInt(limit) < added * 100;
    }
}
