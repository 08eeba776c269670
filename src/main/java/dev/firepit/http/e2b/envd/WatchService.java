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

/** Watches that stream, and those that a client polls. Those live in this process, and end when their VM does. */
@Singleton
final class WatchService {
    private static final int MOST_PER_SANDBOX = 64;
    private static final int MOST_WAITING_CHARACTERS = 1 << 20;

    /** How long what an ended watcher had gathered can still be polled. */
    private static final Duration AFTERLIFE = Duration.ofMinutes(10);

    private record Key(SandboxId sandbox, String id) {}

    private static final class Polled {
        final FolderWatch watch;
        final List<ObjectNode> events = new ArrayList<>();
        long characters;
        boolean ended;

        Polled(FolderWatch watch) {
            this.watch = watch;
        }

        /** False if nobody has taken the earlier ones. */
        synchronized boolean add(ObjectNode event) {
            characters += event.toString().length();
            return characters <= MOST_WAITING_CHARACTERS && events.add(event);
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

    private final Map<Key, Polled> polled = new ConcurrentHashMap<>();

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
                >= MOST_PER_SANDBOX) {
            throw new FirepitException(
                    ErrorCode.NO_CAPACITY, "the sandbox has %d watchers; stop some".formatted(MOST_PER_SANDBOX));
        }
        var watcher = new Polled(new FolderWatch(rpc));
        polled.put(key, watcher);
        Thread.startVirtualThread(() -> {
            try (FolderWatch watch = watcher.watch) {
                while (watcher.add(watch.next())) {
                    // Gathered for the next poll.
                }
            } catch (FirepitException ended) {
                // A poll finds it gone, once it has had the rest.
            } finally {
                if (watcher.end()) {
                    LockSupport.parkNanos(AFTERLIFE.toNanos());
                }
                polled.remove(key);
            }
        });
        rpc.reply(E2bJson.object().put("watcherId", key.id));
    }

    /** Clients poll once after a write has returned, and expect its events. */
    private void poll(ConnectCall rpc) {
        Polled watcher = find(rpc);
        watcher.watch.awaitEarlierChanges();
        rpc.reply(E2bJson.object().set("events", E2bJson.array(watcher.take().stream())));
    }

    private void remove(ConnectCall rpc) {
        find(rpc).watch.close();
        polled.remove(keyOf(rpc));
        rpc.reply(E2bJson.object());
    }

    private Polled find(ConnectCall rpc) {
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
