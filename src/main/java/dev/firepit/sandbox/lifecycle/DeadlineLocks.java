package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.KeyedLocks;
import java.time.Duration;
import java.util.function.Function;

/** A fair, reentrant lock for each key, with a deadline on every wait. */
final class DeadlineLocks<K> {
    /** The slowest operation is a boot, which may take 20 minutes. A wait this long means that something is stuck. */
    static final Duration MAX_WAIT = Duration.ofHours(2);

    private final KeyedLocks<K> locks = new KeyedLocks<>();
    private final Duration maxWait;
    private final Function<K, String> holder;

    /** @param holder describes what holds a key's lock, for the error message */
    DeadlineLocks(Duration maxWait, Function<K, String> holder) {
        this.maxWait = maxWait;
        this.holder = holder;
    }

    KeyedLocks.Held lock(K key) {
        return locks.tryLock(key, maxWait).orElseThrow(() -> timedOut(maxWait, holder.apply(key)));
    }

    static FirepitException timedOut(Duration waited, String holder) {
        return new FirepitException(
                ErrorCode.TIMED_OUT,
                "waited %d minutes for %s, which seems to be stuck; delete the sandbox, or restart the server"
                        .formatted(waited.toMinutes(), holder));
    }
}
