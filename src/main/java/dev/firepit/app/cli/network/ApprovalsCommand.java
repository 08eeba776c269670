package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.APPROVAL_NOT_FOUND;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.http.api.network.ApprovalDocument;
import dev.firepit.http.api.network.ApprovalResource.ApprovalAnswer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit approvals} command and its subcommands. */
@Command(
        name = "approvals",
        description = "Lists the requests that wait for your approval, and answers them.",
        subcommands = {ApprovalsCommand.Show.class, ApprovalsCommand.Allow.class, ApprovalsCommand.Deny.class})
public final class ApprovalsCommand implements Runnable {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(500);

    @Option(names = "--sandbox", paramLabel = "ID", description = "Only this sandbox's.")
    @Nullable
    String sandbox;

    @Option(names = "--wait", description = "If none waits, keep looking until one does.")
    boolean waitForOne;

    @Option(
            names = {"-q", "--quiet"},
            description = "Print only ids.")
    boolean quiet;

    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    @Mixin
    TenantOption tenant = new TenantOption();

    @Override
    public void run() {
        if (quiet && json) {
            throw FirepitException.invalid("--json", "it can't go with -q; drop one of them");
        }
        try (var server = ServerConnection.find()) {
            List<ApiReply<ApprovalDocument>> items = list(server.api());
            while (waitForOne && items.isEmpty()) {
                LockSupport.parkNanos(POLL_INTERVAL.toNanos());
                items = server.withRetries(this::list);
            }
            if (quiet || json) {
                Printer.items(items, json, ApprovalDocument::id);
                return;
            }
            var table = new TextTable("ID", "SANDBOX", "AGE", "REQUEST");
            for (ApprovalDocument approval : ApiReply.documents(items)) {
                String age = TextTable.span(approval.createdAt(), Instant.now());
                table.add(List.of(approval.id(), approval.sandbox(), age, requestLine(approval)));
            }
            Printer.line(table.text());
        }
    }

    private List<ApiReply<ApprovalDocument>> list(ApiClient api) {
        String filter = sandbox == null ? "" : route("&sandbox=%s", SandboxIds.check(sandbox));
        return tenant.of(api).getAll("/approvals?limit=100" + filter, ApprovalDocument.class);
    }

    private static String requestLine(ApprovalDocument approval) {
        String query = approval.query() == null ? "" : "?" + approval.query();
        String address = approval.address() == null ? "" : " (sent to %s)".formatted(approval.address());
        return Printer.escapeControls(approval.method() + " " + approval.url() + query + address);
    }

    /** A call on one approval. */
    abstract static class ApprovalSubcommand implements Runnable {
        @Parameters(paramLabel = "APPROVAL", description = "The approval's id.")
        String id = "";

        @Option(names = "--json", description = "Print the approval as JSON.")
        boolean json;

        @Mixin
        TenantOption tenant = new TenantOption();

        abstract ApiReply<ApprovalDocument> call(ApiClient api, String route);

        abstract void print(ApprovalDocument approval);

        @Override
        public void run() {
            if (!Ids.isWellFormed(id)) {
                throw new FirepitException(
                        APPROVAL_NOT_FOUND,
                        "'%s' is no approval's id; `%s` lists them".formatted(id, Hint.command("approvals")));
            }
            try (var server = ServerConnection.find()) {
                ApiReply<ApprovalDocument> reply = call(tenant.of(server), route("/approvals/%s", id));
                if (json) {
                    Printer.line(reply.prettyJson());
                } else {
                    print(reply.document());
                }
            }
        }
    }

    @Command(name = "show", description = "Prints a waiting request, with its headers and the start of its body.")
    static final class Show extends ApprovalSubcommand {
        @Override
        ApiReply<ApprovalDocument> call(ApiClient api, String route) {
            return api.get(route, ApprovalDocument.class);
        }

        @Override
        void print(ApprovalDocument approval) {
            Printer.line(requestLine(approval));
            List<String> headers = requireNonNullElse(approval.headers(), List.of());
            headers.forEach(header -> Printer.line(Printer.escapeControls(header)));
            String body = approval.body();
            if (body == null) {
                Printer.note("this key may only read, so it sees no query, headers or body");
            } else if (!body.isEmpty()) {
                Printer.line("");
                body.lines().forEach(line -> Printer.line(Printer.escapeControls(line)));
            }
            if (Boolean.FALSE.equals(approval.bodyComplete())) {
                Printer.note("this is only the start of the body, and allowing the request sends all of it");
            }
        }
    }

    abstract static class AnswerSubcommand extends ApprovalSubcommand {
        @Option(
                names = "--always",
                description = "Also add a rule for its method, host and path, and the paths under that,"
                        + " to the sandbox's policy.")
        boolean always;

        abstract String decision();

        @Override
        ApiReply<ApprovalDocument> call(ApiClient api, String route) {
            return api.post(route, new ApprovalAnswer(decision(), always), ApprovalDocument.class);
        }

        @Override
        void print(ApprovalDocument approval) {
            Printer.line(approval.id());
            if (always) {
                Printer.note("added the %s rule '%s'".formatted(decision(), approval.alwaysRule()));
            }
        }
    }

    @Command(name = "allow", description = "Lets a waiting request go on.")
    static final class Allow extends AnswerSubcommand {
        @Override
        String decision() {
            return "allow";
        }
    }

    @Command(name = "deny", description = "Refuses a waiting request.")
    static final class Deny extends AnswerSubcommand {
        @Override
        String decision() {
            return "deny";
        }
    }
}
