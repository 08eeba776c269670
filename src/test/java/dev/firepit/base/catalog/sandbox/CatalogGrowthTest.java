package dev.firepit.base.catalog.sandbox;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.egress.webhook.WebhookService;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The rows that a tenant can add without end are bounded by their bytes, or counted. */
class CatalogGrowthTest {
    private final SandboxCatalogFixture sandboxes;
    private final Catalog catalog;
    private final SandboxRow row;

    CatalogGrowthTest(@TempDir Path folder) {
        sandboxes = new SandboxCatalogFixture(folder);
        catalog = sandboxes.catalog;
        row = sandboxes.create(null, null);
    }

    @Test
    void aLongLineOfHistoryCountsAsSeveral() {
        var history = new HistoryTable(catalog);
        history.erase(row.id());
        history.append(
                IntStream.range(10, 30)
                        .mapToObj(id -> new HistoryTable.Row(
                                DEFAULT,
                                "" + id,
                                row.id(),
                                Instant.EPOCH,
                                "cell",
                                Cause.current(),
                                "é".repeat(id < 28 ? 2048 : 10),
                                null,
                                null))
                        .toList(),
                List.of());

        history.trimTenant(DEFAULT, 12);

        assertThat(history.list(row.id(), List.of("cell"), "", 100, false))
                .map(HistoryTable.Row::id)
                .containsExactly("26", "27", "28", "29");
    }

    @Test
    void onlySoManyUndeliveredEventsKeepLargeLabels() {
        addWebhook("hook");
        setLabels(Map.of("a", "x".repeat(2000)));
        catalog.write(IntStream.range(0, 1010)
                .boxed()
                .flatMap(_ -> EventTable.append(row.id(), "updated", null).stream())
                .toList());
        setLabels(Map.of("a", "small"));

        assertThat(count("webhook_deliveries")).isEqualTo(1012);
        assertThat(count("webhook_deliveries WHERE labels IS NOT NULL")).isEqualTo(1001);
    }

    @Test
    void aTenantsWebhooksShareItsBacklog() {
        WebhookTable.Row webhook = addWebhook("first");
        addWebhook("second");
        IntStream.range(0, 10).forEach(step -> setLabels(Map.of("step", "" + step)));
        var deliveries = new DeliveryTable(catalog);
        Instant now = Instant.now();

        deliveries.finish(
                deliveries.claim(webhook, now, now.plusSeconds(1), 1).getFirst(),
                new DeliveryTable.Attempt(now, 500, "failed"),
                null,
                new DeliveryTable.Kept(8, 8));

        assertThat(count("webhook_deliveries WHERE webhook = 'first'")).isEqualTo(4);
    }

    @Test
    void eachChangeOfLabelsAddsToTheBytesOfUsage() {
        var usage = new TenantUsage(catalog);
        long before = usage.usageRecordBytes(DEFAULT);
        IntStream.range(0, 10).forEach(step -> setLabels(Map.of("a", ("" + step).repeat(200))));
        assertThat(usage.usageRecordBytes(DEFAULT) - before).isEqualTo(10 * (256 + 208));
    }

    private WebhookTable.Row addWebhook(String id) {
        var secrets = new WebhookTable.SealedSecrets("sealed", null, null);
        var webhook = new WebhookTable.Row(
                DEFAULT, id, null, "http://receiver.test", "standard", List.of(), true, secrets, Instant.EPOCH);
        new WebhookTable(catalog, new ChangeNotifier(catalog)).insert(webhook, 20, WebhookService::notFound);
        return webhook;
    }

    private void setLabels(Map<String, String> labels) {
        assertThat(sandboxes.updates.edit(
                        DEFAULT,
                        row.id(),
                        old -> new SandboxUpdates.Edit(SandboxUpdates.Options.of(old), null, labels)))
                .isPresent();
    }

    private long count(String rows) {
        return catalog.query(Statement.of("SELECT COUNT(*) FROM " + rows), found -> found.getLong(1))
                .getFirst();
    }
}
