package dev.firepit.app.cli.sandbox;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.LifecycleOptions;
import dev.firepit.app.cli.options.SandboxOptions;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.sandbox.IngressDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The {@code firepit create} command. */
@Command(name = "create", description = "Creates a sandbox and prints its id.")
public final class CreateCommand implements Runnable {
    @Mixin
    SandboxOptions sandbox = new SandboxOptions();

    @Mixin
    LifecycleOptions policy = new LifecycleOptions();

    @Option(
            names = {"-e", "--env"},
            paramLabel = "KEY[=VALUE]",
            description = "A variable for all its commands; a bare KEY passes its value here. Repeatable.")
    List<String> env = new ArrayList<>();

    @Option(names = "--ttl", paramLabel = "SECONDS", description = "Delete it after this long (default: never).")
    @Nullable
    Integer ttl;

    @Option(names = "--public", description = "Let anyone who has its URL reach all its ports over HTTP.")
    boolean isPublic;

    @Option(names = "--public-port", paramLabel = "PORT", description = "Let anyone reach this one port. Repeatable.")
    List<Integer> publicPorts = new ArrayList<>();

    @Option(names = "--json", description = "Print the whole sandbox as JSON.")
    boolean json;

    @Override
    public void run() {
        var request = sandbox.request(
                KeyValueOptions.env("--env", env),
                policy.applyTo(null),
                new IngressDocument(isPublic, null, null, publicPorts.isEmpty() ? null : publicPorts),
                ttl);
        try (var server = ServerConnection.findOrStart()) {
            ApiReply<SandboxDocument> created = server.api().post("/sandboxes", request, SandboxDocument.class);
            Printer.notice(created.document());
            Printer.line(json ? created.prettyJson() : created.document().id());
        }
    }
}
