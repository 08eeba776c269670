package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.SandboxId;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Serves folder watches, both streamed and polled. A polled watcher lives in this process, and ends when its VM does.
 */
@Singleton
final class WatchService {
    private static final int MAX_PER_SANDBOX = 64;
    private static final int MAX_PENDING_CHARACTERS = 1 << 20;

    /** How long the events of an ended watcher can still be polled. */
    private static final Duration RETENTION = Duration.ofMinutes(10);

    private record Key(SandboxId sandbox, String id) {}

    private static final class PolledWatcher {
        final FolderWatch watch;
        final List<ObjectNode> events = new ArrayList<>();
        long characters;
        boolean ended;

        PolledWatcher(FolderWatch watch) {
            this.watch = watch;
        }

        /** Returns false if too many earlier events are still unread. */
        synchronized boolean add(ObjectNode event) {
            characters += event.toString().length();
            return characters <= MAX_PENDING_CHARACTERS && events.add(event);
        }

        /** Returns whether any events are left to take. */
        synchronized boolean end() {
            ended = true;
            return !events.isEmpty();
        }

        synchronized List<ObjectNode> take() {
            if (ended && events.isEmpty()) {
                throw noWatcher();
            }
            characters = 0;
            List<ObjectNode> taken = List.copyOf(events);
            events.clear();
            return taken;
        }
    }

    private final Map<Key, PolledWatcher> polled = new ConcurrentHashMap<>();

    Map<String, Consumer<ConnectCall>> methods() {
        return Map.of(
                "WatchDir", WatchService::stream,
                "CreateWatcher", this::create,
                "GetWatcherEvents", this::poll,
                "RemoveWatcher", this::remove);
    }

    private static void stream(ConnectCall rpc) {
        try (var watch = new FolderWatch(rpc)) {
            rpc.stream(
                    E2bJson.object().set("start", E2bJson.object()),
                    E2bJson.object().set("keepalive", E2bJson.object()),
                    () -> Optional.of(E2bJson.object().set("filesystem", watch.next())),
                    watch::close);
        }
    }

    private void create(ConnectCall rpc) {
        var key = new Key(rpc.access().sandbox().id(), Ids.next());
        if (polled.keySet().stream()
                        .filter(other -> other.sandbox.equals(key.sandbox))
                        .count()
                >= MAX_PER_SANDBOX) {
            throw new FirepitException(
                    ErrorCode.NO_CAPACITY, "the sandbox has %d watchers; stop some".formatted(MAX_PER_SANDBOX));
        }
        var watcher = new PolledWatcher(new FolderWatch(rpc));
        polled.put(key, watcher);
        Thread.startVirtualThread(() -> {
            try (FolderWatch watch = watcher.watch) {
                while (watcher.add(watch.next())) {
                    // Gathered for the next poll.
                }
            } catch (FirepitException ended) {
                // Polls return the remaining events, and then report that the watcher is gone.
            } finally {
                if (watcher.end()) {
                    LockSupport.parkNanos(RETENTION.toNanos());
                }
                polled.remove(key);
            }
        });
        rpc.reply(E2bJson.object().put("watcherId", key.id));
    }

    /** Clients poll once after a write has returned, and expect its events. */
    private void poll(ConnectCall rpc) {
        PolledWatcher watcher = find(rpc);
        watcher.watch.awaitEarlierChanges();
        rpc.reply(E2bJson.object().set("events", E2bJson.array(watcher.take().stream())));
    }

    private void remove(ConnectCall rpc) {
        find(rpc).watch.close();
        polled.remove(keyOf(rpc));
        rpc.reply(E2bJson.object());
    }

    private PolledWatcher find(ConnectCall rpc) {
        return Optional.ofNullable(polled.get(keyOf(rpc))).orElseThrow(WatchService::noWatcher);
    }

    private static FirepitException noWatcher() {
        return new FirepitException(
                ErrorCode.FILE_NOT_FOUND,
                "there is no such watcher; one ends with its folder, with a pause, or with 1 MiB of unread events");
    }

    private static Key keyOf(ConnectCall rpc) {
        return new Key(rpc.access().sandbox().id(), rpc.request().requiredText("watcherId"));
    }
}
