package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.template.BuildListener;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A build in progress. It is stopped by a flag and never by an interrupt, which would close the catalog's files. */
final class BuildJob {
    /** Why the build is being stopped, and the state that it ends in. */
    record Stop(Build.State state, String reason) {}

    private final String id;
    private final BuildTarget target;
    private final Path folder;
    private final BuildLog log;
    private final long sizeLimit;
    private final CompletableFuture<Stop> stop = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final Set<StepTable.Step> usedCacheMounts = new HashSet<>();
    private volatile @Nullable BuildRequest request;
    private volatile int step = Build.BASE;

    BuildJob(String id, BuildTarget target, Path folder, BuildLog log, long sizeLimit) {
        this.sizeLimit = sizeLimit;
        this.id = id;
        this.target = target;
        this.folder = folder;
        this.log = log;
    }

    String id() {
        return id;
    }

    TenantId tenant() {
        return target.tenant();
    }

    BuildTarget target() {
        return target;
    }

    /** The build's working folder, which holds its uploads by name and is deleted when the build ends. */
    Path folder() {
        return folder;
    }

    long sizeLimit() {
        return sizeLimit;
    }

    BuildLog log() {
        return log;
    }

    void accept(BuildRequest given) {
        request = given;
    }

    boolean hasRequest() {
        return request != null;
    }

    BuildRequest request() {
        return requireNonNull(request);
    }

    int step() {
        return step;
    }

    /** Runs and logs one step of the build. If the step fails, the title is put before the error's message. */
    void runStep(int number, String title, Runnable work) {
        runOnBehalfOf(number, title, () -> {
            log.step(title);
            work.run();
        });
    }

    /** Like {@link #runStep}, for a check that is made ahead of the step, and that isn't logged. */
    void runOnBehalfOf(int number, String title, Runnable work) {
        throwIfStopped();
        step = number;
        try {
            work.run();
        } catch (FirepitException e) {
            throw new FirepitException(BUILD_FAILED, title + ": " + e.getMessage(), e);
        }
    }

    BuildSecrets secrets() {
        return request().source() instanceof BuildSource.FromDockerfile source ? source.secrets() : BuildSecrets.NONE;
    }

    /** Returns true only the first time that this build asks about a cache mount. */
    boolean isFirstUse(StepTable.Step cacheMount) {
        return usedCacheMounts.add(cacheMount);
    }

    BuildListener listener() {
        return new BuildListener(id, log::output, stop);
    }

    void stop(Build.State state, String reason) {
        stop.complete(new Stop(state, reason));
    }

    Optional<Stop> stopped() {
        return Optional.of(stop).filter(CompletableFuture::isDone).map(CompletableFuture::join);
    }

    /** Throws if the build has been asked to stop. */
    void throwIfStopped() {
        if (stop.isDone()) {
            throw new FirepitException(BUILD_FAILED, stop.join().reason);
        }
    }

    /** Fails the build after this time, unless the returned timer is cancelled first. */
    CompletableFuture<?> failAfter(Duration time, String reason) {
        var timer = new CompletableFuture<Boolean>().completeOnTimeout(true, time.toSeconds(), SECONDS);
        var _ = timer.thenRun(() -> stop(Build.State.FAILED, reason));
        return timer;
    }

    CompletableFuture<Boolean> ended() {
        return ended;
    }
}
