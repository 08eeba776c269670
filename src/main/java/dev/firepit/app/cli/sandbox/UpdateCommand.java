package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.PRECONDITION_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.LifecycleOptions;
import dev.firepit.app.cli.options.OptionalAmount;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.IngressDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.http.api.sandbox.SandboxPatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit update} command. */
@Command(name = "update", description = "Changes a sandbox's policy, ports or time to live; 0 or never clears a value.")
public final class UpdateCommand implements Runnable {
    private static final int MAX_TRIES = 10;

    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Mixin
    LifecycleOptions policy = new LifecycleOptions();

    @Option(names = "--ttl", paramLabel = "SECONDS", description = "Delete it this long from now.")
    @Nullable
    OptionalAmount ttl;

    @Option(names = "--public", description = "Let anyone who has its URL reach its ports over HTTP.")
    boolean makePublic;

    @Option(names = "--private", description = "Make its ports need the token again.")
    boolean makePrivate;

    @Option(names = "--json", description = "Print the whole sandbox as JSON.")
    boolean json;

    @Override
    public void run() {
        if (makePublic && makePrivate) {
            throw FirepitException.invalid("--public", "it can't go with --private; drop one of them");
        }
        if (ttl == null && !policy.areGiven() && !makePublic && !makePrivate) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "say what to change; `%s` lists the options".formatted(Hint.command("update --help")));
        }
        String sandbox = route("/sandboxes/%s", SandboxIds.check(id));
        try (var server = ServerConnection.find()) {
            ApiReply<SandboxDocument> updated = update(server.api(), sandbox);
            Printer.line(json ? updated.prettyJson() : id);
        }
    }

    /** The API replaces a policy or an ingress whole, so this starts again if another client changes one meanwhile. */
    private ApiReply<SandboxDocument> update(ApiClient api, String sandbox) {
        for (int tries = 1; ; tries++) {
            ApiReply<SandboxDocument> current = api.get(sandbox, SandboxDocument.class);
            try {
                return api.patch(sandbox, current, patchFor(current.document()), SandboxDocument.class);
            } catch (FirepitException e) {
                if (e.code() != PRECONDITION_FAILED || tries == MAX_TRIES) {
                    throw e;
                }
            }
        }
    }

    private SandboxPatch patchFor(SandboxDocument current) {
        var patch = new SandboxPatch();
        if (ttl != null) {
            patch.setTtlSeconds(ttl.value());
        }
        if (policy.areGiven()) {
            patch.setPolicy(policy.applyTo(current.policy()));
        }
        if (makePublic || makePrivate) {
            IngressDocument old = requireNonNullElse(current.ingress(), new IngressDocument(null, null, null));
            patch.setIngress(new IngressDocument(makePublic, old.hostHeader(), old.httpsPorts()));
        }
        return patch;
    }
}
