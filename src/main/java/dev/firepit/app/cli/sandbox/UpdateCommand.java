package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.PRECONDITION_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.LifecycleOptions;
import dev.firepit.app.cli.options.OptionalAmount;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.IngressDocument;
import dev.firepit.http.api.sandbox.LifecycleResource;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.http.api.sandbox.SandboxPatch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit update} command. */
@Command(
        name = "update",
        description =
                "Changes a sandbox's name, labels, size, policy, ports or time to live; 0 or never clears a time.")
public final class UpdateCommand implements Runnable {
    private static final int MAX_TRIES = 10;

    @Parameters(paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Option(names = "--name", paramLabel = "NAME", description = "A new name, or '' for none.")
    @Nullable
    String name;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "Set this label. Repeatable.")
    List<String> labels = new ArrayList<>();

    @Option(names = "--remove-label", paramLabel = "KEY", description = "Remove this label. Repeatable.")
    List<String> removedLabels = new ArrayList<>();

    @Option(names = "--cpus", paramLabel = "N", description = "Virtual CPUs. Needs --reboot.")
    @Nullable
    Integer cpus;

    @Option(names = "--memory", paramLabel = "MIB", description = "Memory in MiB. Needs --reboot.")
    @Nullable
    Integer memory;

    @Option(
            names = "--disk",
            paramLabel = "MIB",
            description = "A larger disk size in MiB. It grows while the sandbox runs.")
    @Nullable
    Integer disk;

    @Option(
            names = "--reboot",
            description = "Boot it if the new size needs that. Its files stay, and its processes end.")
    boolean reboot;

    @Mixin
    LifecycleOptions policy = new LifecycleOptions();

    @Option(names = "--ttl", paramLabel = "SECONDS", description = "Delete it this long from now.")
    @Nullable
    OptionalAmount ttl;

    @Option(names = "--public", description = "Let anyone who has its URL reach all its ports over HTTP.")
    boolean makePublic;

    @Option(names = "--private", description = "Make all its ports need the token or a link again.")
    boolean makePrivate;

    @Option(names = "--public-port", paramLabel = "PORT", description = "Let anyone reach this one port. Repeatable.")
    List<Integer> publicPorts = new ArrayList<>();

    @Option(names = "--private-port", paramLabel = "PORT", description = "Make this port private again. Repeatable.")
    List<Integer> privatePorts = new ArrayList<>();

    @Option(names = "--json", description = "Print the whole sandbox as JSON.")
    boolean json;

    @Override
    public void run() {
        if (makePublic && makePrivate) {
            throw FirepitException.invalid("--public", "it can't go with --private; drop one of them");
        }
        if (!Collections.disjoint(publicPorts, privatePorts)) {
            throw FirepitException.invalid(
                    "--public-port", "it names a port that --private-port does too; drop one of them");
        }
        boolean resizes = cpus != null || memory != null || disk != null;
        boolean patches = ttl != null
                || policy.areGiven()
                || changesIngress()
                || name != null
                || !labelChange().isEmpty();
        if (reboot && !resizes) {
            throw FirepitException.invalid(
                    "--reboot", "it only allows the boot that a new size needs; give --cpus, --memory or --disk");
        }
        if (!resizes && !patches) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "say what to change; `%s` lists the options".formatted(Hint.command("update --help")));
        }
        SandboxIds.check(id);
        try (var server = ServerConnection.find()) {
            String sandbox = route("/sandboxes/%s", SandboxIds.resolve(server.api(), id));
            // The patch goes first, so that a new time to live holds during a reboot, and a bad value costs no
            // processes.
            Optional<ApiReply<SandboxDocument>> patched =
                    patches ? Optional.of(update(server.api(), sandbox)) : Optional.empty();
            ApiReply<SandboxDocument> updated =
                    resizes ? resize(server.api(), sandbox, patches) : patched.orElseThrow();
            Printer.line(json ? updated.prettyJson() : updated.document().id());
        }
    }

    private ApiReply<SandboxDocument> resize(ApiClient api, String sandbox, boolean patched) {
        try {
            var request = new LifecycleResource.Resize(cpus, memory, disk, reboot);
            ApiReply<SandboxDocument> resized = api.post(sandbox + "/resize", request, SandboxDocument.class);
            if (reboot) {
                Printer.notice(resized.document());
            }
            return resized;
        } catch (FirepitException e) {
            throw patched
                    ? new FirepitException(
                            e.code(), "the other changes were made, but not the size: " + e.getMessage(), e)
                    : e;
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
        if (changesIngress()) {
            patch.setIngress(
                    ingressFor(requireNonNullElse(current.ingress(), new IngressDocument(null, null, null, null))));
        }
        if (name != null) {
            patch.setName(name.isEmpty() ? null : name);
        }
        if (!labelChange().isEmpty()) {
            patch.setLabels(labelChange());
        }
        return patch;
    }

    private Map<String, @Nullable String> labelChange() {
        var change = new HashMap<String, @Nullable String>(KeyValueOptions.labels(labels));
        for (String key : removedLabels) {
            if (key.contains("=") || change.put(key, null) != null) {
                throw FirepitException.invalid("--remove-label", "give only a key, and none that --label sets");
            }
        }
        return change;
    }

    private boolean changesIngress() {
        return makePublic || makePrivate || !publicPorts.isEmpty() || !privatePorts.isEmpty();
    }

    private IngressDocument ingressFor(IngressDocument old) {
        boolean allPublic = makePublic || (!makePrivate && Boolean.TRUE.equals(old.open()));
        if (allPublic && !privatePorts.isEmpty()) {
            throw FirepitException.invalid(
                    "--private-port",
                    "all its ports are public; give --private, with --public-port for each that should stay public");
        }
        var ports = new ArrayList<>(publicPorts);
        if (!makePrivate && old.publicPorts() != null) {
            ports.addAll(old.publicPorts());
        }
        ports.removeAll(privatePorts);
        return new IngressDocument(allPublic, old.hostHeader(), old.httpsPorts(), ports.isEmpty() ? null : ports);
    }
}
