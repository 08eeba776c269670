package dev.firepit.app.cli.connection;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.SERVER_UNREACHABLE;
import static dev.firepit.base.error.ErrorCode.UNAUTHORIZED;

import dev.firepit.app.server.HostSetup;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.BackgroundServer;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.settings.SettingsFile;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URI;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** Finds the server that client commands talk to: the configured one, else the data folder's own. */
public final class LocalServer {
    private static final Duration POLL = Duration.ofMillis(200);
    private static final Duration START_DEADLINE = Duration.ofMinutes(20);

    private LocalServer() {}

    static Endpoint find(Settings settings) {
        var data = DataFolder.of(settings);
        URI url = configuredUrl(settings)
                .or(() -> ServerAddress.read(data).map(ServerAddress::url))
                .orElseGet(() -> {
                    if (HostInfo.isRoot() && settings.server().apiKey().isEmpty()) {
                        throw new FirepitException(
                                SERVER_UNREACHABLE,
                                "no server is running for %s; start one with `%s`"
                                        .formatted(data.root(), Hint.command("serve")));
                    }
                    return URI.create("http://" + settings.server().listen());
                });
        return new Endpoint(url, apiKey(settings));
    }

    /** Like {@link #find}, but starts the server of a data folder that has been used, as after {@code down}. */
    static Endpoint findOrRestart(Settings settings, PrintStream progress) {
        boolean used = HostInfo.isRoot() && DataFolder.of(settings).hasServed();
        return used ? findOrStart(settings, progress) : find(settings);
    }

    /** Whether commands go to the data folder's own server, and no server has ever run there. */
    static boolean hasNeverRun(Settings settings) {
        var data = DataFolder.of(settings);
        return HostInfo.isRoot()
                && configuredUrl(settings).isEmpty()
                && settings.server().apiKey().isEmpty()
                && !data.hasServed()
                && ServerAddress.read(data).isEmpty();
    }

    /** Where the data folder has no server, starts one in the background and waits until it can create. */
    public static Endpoint findOrStart(Settings settings, PrintStream progress) {
        return findOrStart(settings, progress, Set.of());
    }

    /** {@code withheld} names the environment variables that a newly started server must not inherit. */
    static Endpoint findOrStart(Settings settings, PrintStream progress, Set<String> withheld) {
        boolean remote = !HostInfo.isRoot() && settings.server().apiKey().isPresent();
        if (remote || configuredUrl(settings).isPresent()) {
            return find(settings);
        }
        HostSetup.requireRoot();
        var data = DataFolder.of(settings);
        if (Systemd.managesFolder(data) && ServerAddress.read(data).isEmpty()) {
            progress.println("firepit: waiting for firepit.service; `journalctl -ft firepit` shows its progress");
            Systemd.startService();
        }
        long deadline = System.nanoTime() + START_DEADLINE.toNanos();
        boolean saidWaiting = false;
        while (!isReady(data)) {
            if (ServerAddress.read(data).isEmpty() && startIfFree(settings, progress, deadline, withheld)) {
                continue;
            }
            if (!saidWaiting) {
                progress.println("firepit: waiting for the server, which is starting");
                saidWaiting = true;
            }
            pause(data, deadline);
        }
        return find(settings);
    }

    private static boolean startIfFree(Settings settings, PrintStream progress, long deadline, Set<String> withheld) {
        var data = DataFolder.of(settings);
        Optional<DataFolder.Lock> starting = data.tryLockForStarting();
        if (starting.isEmpty()) {
            return false;
        }
        try (var _ = starting.get()) {
            Optional<DataFolder.Lock> free = data.tryLock();
            if (free.isEmpty()) {
                return false;
            }
            free.get().close();
            // The host is prepared here rather than in the server, so that the user sees the progress and any fault.
            FolderFormat.requireUsable(data);
            HostSetup.prepare(settings, line -> progress.println("firepit: " + line));
            progress.printf(
                    "firepit: starting a server in the background (log: %s); stop it with `%s`%n",
                    data.serverLog(), Hint.command("down"));
            var server = BackgroundServer.start(data, withheld);
            while (!isReady(data)) {
                server.newNotices().forEach(line -> progress.println("firepit: " + line));
                if (!server.isAlive()) {
                    throw new FirepitException(HOST_FAULT, "the server stopped: " + server.lastLogLine());
                }
                pause(data, deadline);
            }
            return true;
        }
    }

    private static void pause(DataFolder data, long deadline) {
        if (System.nanoTime() - deadline > 0) {
            throw new FirepitException(
                    SERVER_UNREACHABLE, "the server didn't become ready; its log is " + data.serverLog());
        }
        LockSupport.parkNanos(POLL.toNanos());
    }

    private static boolean isReady(DataFolder data) {
        return ServerAddress.read(data)
                .filter(address -> ServerAddress.isHealthy(address.url()))
                .isPresent();
    }

    private static Optional<URI> configuredUrl(Settings settings) {
        return settings.client().url().map(text -> {
            try {
                var url = URI.create(text.replaceAll("/+$", ""));
                if (text.matches("https?://.+") && url.getHost() != null) {
                    return url;
                }
            } catch (IllegalArgumentException e) {
                // Refused below.
            }
            throw settings.refuse("url", "a URL such as http://127.0.0.1:7480");
        });
    }

    private static String apiKey(Settings settings) {
        return settings.server().apiKey().orElseGet(() -> {
            var data = DataFolder.of(settings);
            if (Systemd.managesFolder(data) && Files.isReadable(Systemd.credential("api-key"))) {
                return SettingsFile.readValue(Systemd.credential("api-key"));
            }
            var file = data.apiKey();
            try {
                return Files.readString(file).strip();
            } catch (IOException e) {
                throw new FirepitException(
                        UNAUTHORIZED,
                        "no API key: set FIREPIT_API_KEY, or run as root on the server's host to use " + file,
                        e);
            }
        });
    }
}
