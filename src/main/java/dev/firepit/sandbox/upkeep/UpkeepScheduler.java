package dev.firepit.sandbox.upkeep;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Starts the steps of the background work on sandboxes. Each step has its own thread, so a stuck sandbox delays no other. */
@Singleton
public final class UpkeepScheduler {
    /** Errors that aren't logged: a sandbox may be deleted at any time, and a damaged one reports that itself. */
    private static final Set<ErrorCode> EXPECTED_ERRORS = Set.of(ErrorCode.SANDBOX_NOT_FOUND, ErrorCode.RECORD_DAMAGED);

    private final Set<String> underWay = ConcurrentHashMap.newKeySet();

    int countUnderWay() {
        return underWay.size();
    }

    /** Runs the step, unless one of that name is under way. */
    void start(String what, Runnable step) {
        if (!underWay.add(what)) {
            return;
        }
        Thread.startVirtualThread(() -> {
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                if (!(e instanceof FirepitException known && EXPECTED_ERRORS.contains(known.code()))) {
                    PeriodicJob.logFailure(what, e);
                }
            } finally {
                underWay.remove(what);
            }
        });
    }
}
