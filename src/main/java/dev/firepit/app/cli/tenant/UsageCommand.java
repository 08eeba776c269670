package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.tenant.UsageDocument;
import dev.firepit.http.api.tenant.UsageDocument.UsageLine;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit usage} command. */
@Command(name = "usage", description = "Prints what was used, for billing. An operator gets every tenant's.")
public final class UsageCommand implements Runnable {
    @Option(
            names = "--from",
            paramLabel = "TIME",
            description = "A date in UTC, or an RFC 3339 time. Default: the start of the month.")
    @Nullable
    String from;

    @Option(names = "--to", paramLabel = "TIME", description = "The same, and exclusive. Default: now.")
    @Nullable
    String to;

    @Option(names = "--period", paramLabel = "PERIOD", description = "A line for each hour, day or month.")
    @Nullable
    String period;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "Only sandboxes that had this label.")
    List<String> labels = new ArrayList<>();

    @Option(names = "--by-label", paramLabel = "KEY", description = "A line for each value of this label.")
    List<String> byLabels = new ArrayList<>();

    @Option(names = "--by-sandbox", description = "A line for each sandbox.")
    boolean bySandbox;

    @Mixin
    TenantOption tenant = new TenantOption();

    @Option(names = "--json", description = "Print the report as JSON.")
    boolean json;

    @Option(names = "--csv", description = "Print the report as CSV.")
    boolean csv;

    @Override
    public void run() {
        if (json && csv) {
            throw FirepitException.invalid("--csv", "can't go with --json; give one of them");
        }
        String route = "/usage?" + query();
        try (var server = ServerConnection.find()) {
            ApiClient api = tenant.of(server);
            if (csv) {
                printCsv(api, route + "&format=csv");
            } else {
                ApiReply<UsageDocument> report = api.get(route, UsageDocument.class);
                Printer.line(json ? report.prettyJson() : table(report.document()));
            }
        }
    }

    private String query() {
        var parts = new ArrayList<>(List.of("bySandbox=" + bySandbox));
        Optional.ofNullable(from).ifPresent(time -> parts.add(route("from=%s", time)));
        Optional.ofNullable(to).ifPresent(time -> parts.add(route("to=%s", time)));
        Optional.ofNullable(period).ifPresent(name -> parts.add(route("period=%s", name)));
        KeyValueOptions.labelFilter(labels).forEach((name, value) -> parts.add(route("label=%s", name + "=" + value)));
        byLabels.forEach(name -> parts.add(route("byLabel=%s", name)));
        return String.join("&", parts);
    }

    /** Prints nothing unless all of it has come. */
    private static void printCsv(ApiClient api, String route) {
        try (InputStream report = api.download(route)) {
            Printer.out(ByteBuffer.wrap(report.readAllBytes()));
        } catch (IOException e) {
            throw FirepitException.couldNot("read the report", e);
        }
    }

    private String table(UsageDocument report) {
        var headings = new ArrayList<>(List.of("TENANT", "FROM"));
        byLabels.forEach(name -> headings.add(name.toUpperCase(Locale.ROOT)));
        if (bySandbox) {
            headings.add("SANDBOX");
        }
        headings.addAll(List.of("VCPU-S", "MEMORY-GIB-S", "DISK-GIB-S", "STORAGE-GIB-S", "SENT", "RECEIVED"));
        var table = new TextTable(headings.toArray(String[]::new));
        for (UsageLine line : report.items()) {
            var cells = new ArrayList<>(List.of(line.tenant(), TextTable.time(line.from())));
            byLabels.forEach(name -> cells.add(line.labels().getOrDefault(name, "-")));
            if (bySandbox) {
                cells.add(requireNonNullElse(line.sandbox(), "-"));
            }
            cells.addAll(List.of(
                    line.vcpuSeconds().toPlainString(),
                    line.memoryGibSeconds().toPlainString(),
                    line.diskGibSeconds().toPlainString(),
                    line.storageGibSeconds().toPlainString(),
                    TextTable.bytes(line.egressSentBytes()),
                    TextTable.bytes(line.egressReceivedBytes())));
            table.add(cells);
        }
        return table.text();
    }
}
