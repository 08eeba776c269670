package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.tenant.AuditResource.AuditLine;
import dev.firepit.http.api.tenant.AuditResource.AuditPage;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit audit} command. */
@Command(name = "audit", description = "Prints who did what, newest first. It needs an admin key.")
public final class AuditCommand implements Runnable {
    @Option(
            names = {"-n", "--lines"},
            paramLabel = "N",
            description = "How many. Default: 100.")
    int lines = 100;

    @Mixin
    TenantOption tenant = new TenantOption();

    @Option(names = "--json", description = "Print each line as a JSON object.")
    boolean json;

    @Override
    public void run() {
        if (lines < 1) {
            throw FirepitException.invalid("--lines", "must be at least 1");
        }
        try (var server = ServerConnection.find()) {
            String cursor = "";
            for (int left = lines; left > 0; left -= Page.MAX_ITEMS) {
                ApiReply<AuditPage> page = tenant.of(server)
                        .get("/audit?limit=" + Math.min(left, Page.MAX_ITEMS) + cursor, AuditPage.class);
                page.items(AuditLine.class)
                        .forEach(line -> Printer.line(
                                json ? line.compactJson() : Printer.escapeControls(describe(line.document()))));
                String next = page.document().next();
                if (next == null) {
                    return;
                }
                cursor = route("&cursor=%s", next);
            }
        }
    }

    private static String describe(AuditLine line) {
        var words = new ArrayList<>(List.of(
                TextTable.time(line.time()),
                line.tenant(),
                line.keyId() != null
                        ? "key='%s'".formatted(requireNonNullElse(line.keyName(), ""))
                        : "token=" + requireNonNullElse(line.sandbox(), "upload"),
                line.address(),
                line.method(),
                line.path(),
                Objects.toString(line.status(), "-")));
        line.made().forEach(id -> words.add("made=" + id));
        return String.join(" ", words);
    }
}
