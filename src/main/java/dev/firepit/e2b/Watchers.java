package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Ids;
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
final class Watchers {
    private static final int MOST_PER_SANDBOX = 64;
    private static final int MOST_WAITING_CHARACTERS = 1 << 20;

    /** How long what an ended watcher had gathered can still be polled. */
    private static final Duration AFTERLIFE = Duration.ofMinutes(10);

    private record Key(SandboxId sandbox, String id) {}

    private static final class Polled {
        final Watch watch;
        final List<ObjectNode> events = new ArrayList<>();
        long characters;
        boolean ended;

        Polled(Watch watch) {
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

    Map<String, Consumer<Rpc>> methods() {
        return Map.of(
                "WatchDir", Watchers::stream,
                "CreateWatcher", this::create,
                "GetWatcherEvents", this::poll,
                "RemoveWatcher", this::remove);
    }

    private static void stream(Rpc rpc) {
        try (var watch = new Watch(rpc)) {
            rpc.stream(
                    Wire.object().set("start", Wire.object()),
                    Wire.object().set("keepalive", Wire.object()),
                    () -> Optional.of(Wire.object().set("filesystem", watch.next())),
                    watch::close);
        }
    }

    private void create(Rpc rpc) {
        var key = new Key(rpc.access().sandbox().id(), Ids.next());
        if (polled.keySet().stream()
                        .filter(other -> other.sandbox.equals(key.sandbox))
                        .count()
                >= MOST_PER_SANDBOX) {
            throw new FirepitException(
                    ErrorCode.NO_CAPACITY, "the sandbox has %d watchers; stop some".formatted(MOST_PER_SANDBOX));
        }
        var watcher = new Polled(new Watch(rpc));
        polled.put(key, watcher);
        Thread.startVirtualThread(() -> {
            try (Watch watch = watcher.watch) {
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
        rpc.reply(Wire.object().put("watcherId", key.id));
    }

    /** Clients poll once after a write has returned, and expect its events. */
    private void poll(Rpc rpc) {
        Polled watcher = find(rpc);
        watcher.watch.awaitEarlierChanges();
        rpc.reply(Wire.object().set("events", Wire.array(watcher.take().stream())));
    }

    private void remove(Rpc rpc) {
        find(rpc).watch.close();
        polled.remove(keyOf(rpc));
        rpc.reply(Wire.object());
    }

    private Polled find(Rpc rpc) {
        return Optional.ofNullable(polled.get(keyOf(rpc))).orElseThrow(Watchers::noWatcher);
    }

    private static FirepitException noWatcher() {
        return new FirepitException(
                ErrorCode.FILE_NOT_FOUND,
                "there is no such watcher; one ends with its folder, with a pause, or with 1 MiB of unread events");
    }

    private static Key keyOf(Rpc rpc) {
        return new Key(rpc.access().sandbox().id(), rpc.request().requiredText("watcherId"));
    }
}
