package dev.firepit.app.cli.host;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.app.cli.connection.Endpoint;
import dev.firepit.app.cli.connection.LocalServer;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.app.server.HostSetup;
import dev.firepit.app.server.HostTeardown;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.settings.Settings;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.http.api.host.HostDocument;
import dev.firepit.http.api.sandbox.LifecycleResource.Suspend;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.http.api.tenant.TenantDocument;
import dev.firepit.vm.image.GuestImages;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Objects;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit down} command. */
@Command(name = "down", description = "Suspends the sandboxes, stops the server, and releases all that it holds.")
public final class DownCommand implements Runnable {
    private static final int MAX_PASSES = 5;
    private static final Duration UPLOAD_STALL_TIMEOUT = Duration.ofMinutes(2);

    @Option(names = "--purge", description = "Also delete the data folder and the cache.")
    private boolean purge;

    @Option(
            names = {"-y", "--yes"},
            description = "Don't ask before purging.")
    private boolean yes;

    @Override
    public void run() {
        HostSetup.requireRoot();
        // This is about this host's server, wherever clients are pointed.
        var settings = Settings.load().with("url", "");
        var data = DataFolder.of(settings);
        if (purge) {
            String whose = HostIdentity.ofMember(data).isPresent()
                    ? "what only this host has of its sandboxes"
                    : "every sandbox";
            confirm("Delete %s, all data in %s and the cache in %s?"
                    .formatted(whose, data.root(), settings.folders().cacheDir()));
        }
        if (Files.exists(data.root())) {
            if (!purge && isUp(data)) {
                suspendSandboxes(settings);
            }
            HostTeardown.run(data, purge);
        }
        if (purge) {
            new GuestImages(settings).purge();
        }
        System.out.println(purge ? "Firepit is down, and its data is deleted." : "Firepit is down.");
    }

    private static boolean isUp(DataFolder data) {
        return ServerAddress.read(data).isPresent() || HostTeardown.hasRunningVms(data);
    }

    /** A failure stops here, with the server still up: going on would lose that sandbox's processes. */
    private static void suspendSandboxes(Settings settings) {
        Endpoint endpoint = LocalServer.findOrStart(settings, System.err);
        Optional<String> member = HostIdentity.ofMember(DataFolder.of(settings));
        try (var api = new ApiClient(endpoint.url(), endpoint.apiKey())) {
            // Repeat until none is left, since other clients may be creating and resuming sandboxes meanwhile.
            for (int pass = 0; pass < MAX_PASSES; pass++) {
                int found = 0;
                for (TenantDocument tenant : ApiReply.documents(api.getAll("/tenants", TenantDocument.class))) {
                    found += suspendAll(api.actingFor(tenant.name()), member);
                }
                if (found == 0) {
                    member.ifPresent(host -> awaitStored(api, host));
                    return;
                }
            }
        }
        throw new FirepitException(
                WRONG_STATE,
                "sandboxes keep starting; %s, and try again"
                        .formatted(member.map(host -> "run `%s`".formatted(Hint.command("host drain " + host)))
                                .orElse("stop the programs that use this server")));
    }

    /** Waits for snapshots to reach the bucket. Any that don't are unavailable to the fleet until this host is back. */
    private static void awaitStored(ApiClient api, String host) {
        long fewest = Long.MAX_VALUE;
        long deadline = 0;
        while (true) {
            long left = api.get("/hosts/" + host, HostDocument.class).document().unstoredSnapshots();
            if (left == 0) {
                return;
            }
            if (left < fewest) {
                fewest = left;
                deadline = System.nanoTime() + UPLOAD_STALL_TIMEOUT.toNanos();
                Printer.note("waiting for snapshots (%d) to reach the bucket".formatted(left));
            } else if (System.nanoTime() - deadline > 0) {
                Printer.note("snapshots (%d) are only on this host, until its next server sends them".formatted(left));
                return;
            }
            BackgroundTask.pause(Duration.ofMillis(250));
        }
    }

    /** @param host the only one whose sandboxes count, in a fleet */
    private static int suspendAll(ApiClient api, Optional<String> host) {
        var inMemory = new ArrayList<>(api.getAll("/sandboxes?state=running", SandboxDocument.class));
        inMemory.addAll(api.getAll("/sandboxes?state=paused", SandboxDocument.class));
        host.ifPresent(own ->
                inMemory.removeIf(sandbox -> !own.equals(sandbox.document().host())));
        inMemory.forEach(sandbox -> suspend(api, sandbox.document().id()));
        return inMemory.size();
    }

    private static void suspend(ApiClient api, String id) {
        try {
            api.post("/sandboxes/" + id + "/suspend", new Suspend(null));
            System.err.println("firepit: suspended " + id);
        } catch (FirepitException e) {
            if (e.code() != WRONG_STATE && e.code() != SANDBOX_NOT_FOUND) {
                throw new FirepitException(
                        e.code(),
                        "%s; nothing is lost, and `%s` gives that sandbox up"
                                .formatted(e.getMessage(), Hint.command("rm " + id)),
                        e);
            }
        }
    }

    private void confirm(String question) {
        if (yes) {
            return;
        }
        System.err.print(question + " [y/N] ");
        try {
            String answer = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).readLine();
            if (Objects.requireNonNullElse(answer, "").strip().matches("(?i)y|yes")) {
                return;
            }
        } catch (IOException e) {
            // No answer is a no.
        }
        throw new FirepitException(
                INVALID_REQUEST,
                "nothing was deleted; to go on without being asked, run `%s`"
                        .formatted(Hint.command("down --purge --yes")));
    }
}
