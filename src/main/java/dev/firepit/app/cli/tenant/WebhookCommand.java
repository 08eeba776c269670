package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.webhook.DeliveryDocument;
import dev.firepit.http.api.webhook.DeliveryDocument.AttemptDocument;
import dev.firepit.http.api.webhook.WebhookDocument;
import dev.firepit.http.api.webhook.WebhookResource.DeliveryPage;
import dev.firepit.http.api.webhook.WebhookResource.NewWebhook;
import dev.firepit.http.api.webhook.WebhookResource.RetriedDeliveries;
import dev.firepit.http.api.webhook.WebhookResource.WebhookPatch;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit webhook} command and its subcommands. */
@Command(
        name = "webhook",
        description = "Sends a tenant's events to URLs, signed as Standard Webhooks defines.",
        subcommands = {
            WebhookCommand.Create.class,
            WebhookCommand.Ls.class,
            WebhookCommand.Update.class,
            WebhookCommand.SendTest.class,
            WebhookCommand.Deliveries.class,
            WebhookCommand.Retry.class,
            WebhookCommand.Rotate.class,
            WebhookCommand.Rm.class
        })
public final class WebhookCommand {
    private static final String NAME = "What it is for.";

    /** The arguments of a subcommand that makes one call about one webhook. */
    static final class OneWebhook {
        @Parameters(paramLabel = "ID", description = "The webhook.")
        String id = "";

        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print the server's reply as JSON.")
        boolean json;

        /** The call gets the webhook's route. */
        <T> ApiReply<T> call(BiFunction<ApiClient, String, ApiReply<T>> call) {
            String webhook = routeOf(id);
            try (var server = ServerConnection.find()) {
                return call.apply(tenant.of(server), webhook);
            }
        }

        <T> ApiReply<T> post(String action, Class<T> type) {
            return call((api, webhook) -> api.post(webhook + "/" + action, new NoOptions(), type));
        }

        void print(ApiReply<?> reply, String text) {
            Printer.line(json ? reply.prettyJson() : text);
        }
    }

    @Command(
            name = "create",
            description = "Makes a webhook, and prints its id and its signing secret, which can't be shown again.")
    static final class Create implements Runnable {
        @Parameters(paramLabel = "URL", description = "Where to send events.")
        String url = "";

        @Option(names = "--name", paramLabel = "NAME", description = NAME)
        @Nullable
        String name;

        @Option(
                names = "--event",
                paramLabel = "KIND",
                description = "A kind of event to send, such as deleted (default: all). Repeatable.")
        List<String> events = new ArrayList<>();

        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print the whole webhook as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                ApiReply<WebhookDocument> made = tenant.of(server)
                        .post("/webhooks", new NewWebhook(url, name, events, null), WebhookDocument.class);
                Printer.line(
                        json
                                ? made.prettyJson()
                                : made.document().id() + " " + made.document().secret());
            }
        }
    }

    @Command(name = "ls", description = "Lists webhooks, and how their deliveries are going.")
    static final class Ls implements Runnable {
        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            List<ApiReply<WebhookDocument>> webhooks = List.of();
            if (!ServerConnection.isUnused()) {
                try (var server = ServerConnection.find()) {
                    webhooks = tenant.of(server).getAll("/webhooks", WebhookDocument.class);
                }
            }
            if (json) {
                Printer.jsonItems(webhooks);
                return;
            }
            var table = new TextTable("ID", "NAME", "URL", "EVENTS", "STATE", "PENDING", "FAILED", "LAST FAILURE");
            for (WebhookDocument webhook : ApiReply.documents(webhooks)) {
                table.add(List.of(
                        webhook.id(),
                        requireNonNullElse(webhook.name(), "-"),
                        webhook.url(),
                        webhook.events().isEmpty() ? "all" : String.join(",", webhook.events()),
                        !webhook.enabled() ? "disabled" : webhook.lastFailure() == null ? "active" : "failing",
                        String.valueOf(webhook.pending()),
                        webhook.failed() + (webhook.dropped() == 0 ? "" : ", and " + webhook.dropped() + " dropped"),
                        requireNonNullElse(webhook.lastFailure(), "")));
            }
            Printer.line(table.text());
        }
    }

    @Command(name = "update", description = "Changes, disables or enables a webhook.")
    static final class Update implements Runnable {
        @Mixin
        OneWebhook webhook = new OneWebhook();

        @Option(names = "--url", paramLabel = "URL", description = "Where to send events, pending ones included.")
        @Nullable
        String url;

        @Option(names = "--name", paramLabel = "NAME", description = NAME)
        @Nullable
        String name;

        @Option(
                names = "--event",
                paramLabel = "KIND",
                description = "A kind of event to send in place of the present ones, or all. Repeatable.")
        List<String> events = new ArrayList<>();

        @Option(names = "--enable", description = "Send it events again.")
        boolean enable;

        @Option(names = "--disable", description = "Send it no more events, and let its pending deliveries fail.")
        boolean disable;

        @Override
        public void run() {
            if (enable && disable) {
                throw FirepitException.invalid("--enable", "it can't go with --disable; drop one of them");
            }
            if (url == null && name == null && events.isEmpty() && !enable && !disable) {
                throw new FirepitException(
                        ErrorCode.INVALID_REQUEST,
                        "say what to change; `%s` lists the options".formatted(Hint.command("webhook update --help")));
            }
            List<String> kinds = events.equals(List.of("all")) ? List.of() : events;
            var patch =
                    new WebhookPatch(url, name, events.isEmpty() ? null : kinds, (enable || disable) ? enable : null);
            ApiReply<WebhookDocument> updated = webhook.call(
                    (api, route) -> api.changeIfMatch("PATCH", route, patch, Optional.empty(), WebhookDocument.class));
            webhook.print(updated, webhook.id);
        }
    }

    @Command(name = "test", description = "Sends a test event, and exits with 1 unless the receiver accepts it.")
    static final class SendTest implements Callable<Integer> {
        @Mixin
        OneWebhook webhook = new OneWebhook();

        @Override
        public Integer call() {
            ApiReply<AttemptDocument> attempt = webhook.post("test", AttemptDocument.class);
            webhook.print(attempt, Printer.stripControls(outcome(attempt.document())));
            return attempt.document().failure() == null ? ExitCode.OK : ExitCode.SOFTWARE;
        }
    }

    @Command(name = "deliveries", description = "Lists a webhook's latest deliveries, newest first.")
    static final class Deliveries implements Runnable {
        @Mixin
        OneWebhook webhook = new OneWebhook();

        @Option(
                names = "--state",
                paramLabel = "STATE",
                description = "Only those that are pending, delivered or failed.")
        @Nullable
        String state;

        @Option(
                names = {"-n", "--limit"},
                paramLabel = "COUNT",
                description = "How many, up to 1000 (default: 50).")
        int limit = 50;

        @Override
        public void run() {
            String query = "/deliveries?limit=" + limit + (state == null ? "" : route("&state=%s", state));
            ApiReply<DeliveryPage> page = webhook.call((api, route) -> api.get(route + query, DeliveryPage.class));
            var table = new TextTable("EVENT", "KIND", "SANDBOX", "STATE", "ATTEMPTS", "RETRY", "LAST ATTEMPT");
            for (DeliveryDocument delivery : page.document().items()) {
                Instant retry = delivery.retryAt();
                AttemptDocument last = delivery.lastAttempt();
                table.add(List.of(
                        String.valueOf(delivery.event().number()),
                        delivery.event().kind(),
                        delivery.event().sandbox(),
                        delivery.state(),
                        String.valueOf(delivery.attempts()),
                        retry == null ? "-" : "in " + TextTable.span(Instant.now(), retry),
                        last == null ? "" : outcome(last)));
            }
            webhook.print(page, table.text());
        }
    }

    @Command(name = "retry", description = "Sends a webhook's failed deliveries again, and prints how many there are.")
    static final class Retry implements Runnable {
        @Mixin
        OneWebhook webhook = new OneWebhook();

        @Override
        public void run() {
            ApiReply<RetriedDeliveries> reply = webhook.post("retry", RetriedDeliveries.class);
            webhook.print(reply, String.valueOf(reply.document().retried()));
        }
    }

    @Command(name = "rotate", description = "Prints a new signing secret. The old one signs too for 24 hours.")
    static final class Rotate implements Runnable {
        @Mixin
        OneWebhook webhook = new OneWebhook();

        @Override
        public void run() {
            ApiReply<WebhookDocument> rotated = webhook.post("rotate", WebhookDocument.class);
            webhook.print(rotated, String.valueOf(rotated.document().secret()));
        }
    }

    @Command(name = "rm", description = "Deletes webhooks with their deliveries, and prints their ids.")
    static final class Rm implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "ID", description = "The webhooks.")
        List<String> ids = new ArrayList<>();

        @Mixin
        TenantOption tenant = new TenantOption();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(ids, (server, id) -> tenant.of(server).delete(routeOf(id)));
        }
    }

    private static String outcome(AttemptDocument attempt) {
        return requireNonNullElse(attempt.failure(), "the receiver answered " + attempt.status());
    }

    /** Checks the id, which also keeps a secret that was given by mistake out of the URL. */
    private static String routeOf(String id) {
        if (!id.matches("[a-z0-9-]{1,36}")) {
            throw FirepitException.invalid(
                    "ID", "give a webhook's id, as `%s` shows it".formatted(Hint.command("webhook ls")));
        }
        return route("/webhooks/%s", id);
    }
}
