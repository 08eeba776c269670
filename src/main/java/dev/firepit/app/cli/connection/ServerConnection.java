package dev.firepit.app.cli.connection;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.time.Duration;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** The client commands' way to the server, which follows it through a restart, even to another port. */
public final class ServerConnection implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Duration RETRY_PAUSE = Duration.ofMillis(250);

    private final Settings settings;
    private Endpoint endpoint;
    private ApiClient api;

    private ServerConnection(Settings settings, Endpoint endpoint) {
        this.settings = settings;
        this.endpoint = endpoint;
        this.api = endpoint.connect(settings);
    }

    /** For work on what already exists: it starts no server where there has never been one. */
    public static ServerConnection find() {
        var settings = Settings.load();
        return new ServerConnection(settings, LocalServer.findOrRestart(settings, System.err));
    }

    /** Whether there can't be anything to list, which saves building an image just to say so. */
    public static boolean isUnused() {
        return LocalServer.hasNeverRun(Settings.load());
    }

    public static ServerConnection findOrStart() {
        var settings = Settings.load();
        return new ServerConnection(settings, LocalServer.findOrStart(settings, System.err));
    }

    /** A server takes the key in its environment for the operator's, and an agent's may have left the catalog. */
    public static ServerConnection findOrStartForAgent() {
        var settings = Settings.load();
        return new ServerConnection(settings, LocalServer.findOrStart(settings, System.err, Set.of("FIREPIT_API_KEY")));
    }

    public synchronized Endpoint endpoint() {
        return endpoint;
    }

    public synchronized ApiClient api() {
        return api;
    }

    /** Makes a call that is safe to repeat, waiting a bounded time for a server that is away. */
    public <T> T patiently(Function<ApiClient, T> call) {
        return retry(call, failure -> true);
    }

    /** Like {@link #patiently}, but gives up if the server may have acted on the call. */
    public <T> T atMostOnce(Function<ApiClient, T> call) {
        return retry(call, failure -> failure.code() == NOT_READY || ApiClient.neverArrived(failure));
    }

    /** Like {@link #atMostOnce}, for a call that returns nothing. */
    public void runAtMostOnce(Consumer<ApiClient> call) {
        var _ = atMostOnce(api -> {
            call.accept(api);
            return true;
        });
    }

    public static boolean isOutage(FirepitException failure) {
        return switch (failure.code()) {
            case SERVER_UNREACHABLE, NOT_READY, HOST_UNREACHABLE, HOST_FENCED, SANDBOX_MOVED, CATALOG_UNAVAILABLE ->
                true;
            default -> false;
        };
    }

    @Override
    public void close() {
        api().close();
    }

    private <T> T retry(Function<ApiClient, T> call, Predicate<FirepitException> repeatable) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (true) {
            try {
                return call.apply(api());
            } catch (FirepitException e) {
                if (!isOutage(e) || !repeatable.test(e) || System.nanoTime() - deadline > 0) {
                    throw e;
                }
            }
            BackgroundTask.pause(RETRY_PAUSE);
            findAgain();
        }
    }

    private void findAgain() {
        try {
            moveTo(LocalServer.find(settings));
        } catch (FirepitException e) {
            // Not back yet. The next try at the old address says so, if it is the last.
        }
    }

    private synchronized void moveTo(Endpoint found) {
        if (!found.equals(endpoint)) {
            api = found.connect(settings);
            endpoint = found;
        }
    }
}
