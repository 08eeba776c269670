package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.firepit.base.catalog.sandbox.EventTable.Row;
import dev.firepit.base.telemetry.Cause;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EventTableTest {
    @Test
    void eventsOfASandboxAndOfItsTenantShareOneNumberingAndKeepTheirCauses(@TempDir Path folder) {
        var sandboxes = new SandboxCatalogFixture(folder);
        var events = new EventTable(sandboxes.catalog);
        var request = new Cause("request", "r1", "k1", "ci");

        String id = request.call(() -> sandboxes.create(null, null)).id();
        events.recordForTenant(DEFAULT, "noted", null, Map.of("name", "a"));
        request.run(() -> Cause.of(Cause.Type.GUEST).run(() -> events.record(id, "out_of_memory", "python")));

        assertThat(events.after(DEFAULT, 0, 10))
                .extracting(Row::number, Row::sandbox, Row::kind, Row::details, Row::cause)
                .containsExactly(
                        tuple(1L, id, "created", Map.of(), request),
                        tuple(2L, "", "noted", Map.of("name", "a"), Cause.of(Cause.Type.SERVER)),
                        tuple(3L, id, "out_of_memory", Map.of(), Cause.of(Cause.Type.GUEST)));
    }
}
