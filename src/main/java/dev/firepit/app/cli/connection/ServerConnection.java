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

/** A client command's connection to the server. It finds the server again after a restart, even on another port. */
public final class ServerConnection implements AutoCloseable {
    private static final Duration RETRY_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration RETRY_PAUSE = Duration.ofMillis(250);

    private final Settings settings;
    private Endpoint endpoint;
    private ApiClient api;

    private ServerConnection(Settings settings, Endpoint endpoint) {
        this.settings = settings;
        this.endpoint = endpoint;
        this.api = endpoint.connect(settings);
    }

    /** Connects for a command that works on existing things, so it starts no server where there has never been one. */
    public static ServerConnection find() {
        var settings = Settings.load();
        return new ServerConnection(settings, LocalServer.findOrRestart(settings, System.err));
    }

    /** Whether no server has ever run here. A listing is then empty, and needn't wait for a guest image to be built. */
    public static boolean isUnused() {
        return LocalServer.hasNeverRun(Settings.load());
    }

    public static ServerConnection findOrStart() {
        var settings = Settings.load();
        return new ServerConnection(settings, LocalServer.findOrStart(settings, System.err));
    }

    /**
     * Like {@link #findOrStart}, but a new server doesn't inherit the API key. It would take that for the operator's
     * key, and an agent's key that is no longer in the catalog must not gain the operator's rights.
     */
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

    /** Makes a call that is safe to repeat, and retries it for a bounded time while the server is unavailable. */
    public <T> T withRetries(Function<ApiClient, T> call) {
        return retry(call, failure -> true);
    }

    /** Like {@link #withRetries}, but gives up if the server may have acted on the call. */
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
        long deadline = System.nanoTime() + RETRY_TIMEOUT.toNanos();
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
            // The server isn't back yet. If the next try at the old address is the last, it reports that.
        }
    }

    private synchronized void moveTo(Endpoint found) {
        if (!found.equals(endpoint)) {
            api = found.connect(settings);
            endpoint = found;
        }
    }
}
