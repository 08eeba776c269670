package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.BuildTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.build.oci.ImageImporter;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/** Runs builds in the background, a few at once, and records how each ends. */
@Singleton
final class BuildScheduler {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);
    private static final Duration RESERVATION_TIMEOUT = Duration.ofHours(2);
    private static final int MAX_BUILDS = 1000;
    private static final int MAX_BUILDS_PER_TENANT = 200;
    private static final String SERVER_STOPPED =
            "the server stopped during the build; start it again, and its finished steps are reused";

    private final BuildTable table;
    private final UploadService uploads;
    private final TemplateBuilder builder;
    private final Path folders;
    private final Duration timeout;
    private final int concurrency;
    private final long sizeLimit;
    private final Map<String, BuildJob> jobs = new ConcurrentHashMap<>();

    /** The builds that have their request and are waiting to run, oldest first. */
    private final List<BuildJob> queue = new CopyOnWriteArrayList<>();

    private final List<BuildJob> running = new CopyOnWriteArrayList<>();

    BuildScheduler(Settings settings, BuildTable table, UploadService uploads, TemplateBuilder builder) {
        this.table = table;
        this.uploads = uploads;
        this.builder = builder;
        folders = DataFolder.of(settings).buildFiles();
        timeout = settings.template().buildTimeout();
        sizeLimit = ImageImporter.limit(settings);
        concurrency = settings.template().buildsAtOnce();
    }

    /**
     * Fails the builds that the previous server process left. Their VMs are reclaimed like any VM without a sandbox.
     */
    void failLeftovers() {
        failOrphaned(SERVER_STOPPED);
        HostFiles.deleteDeepTree(folders);
    }

    /** Fails the builds that the catalog shows as unfinished but that aren't running, as happens on a full disk. */
    synchronized void failOrphaned(String reason) {
        Set<String> owned = Set.copyOf(jobs.keySet());
        for (String id : table.unfinished()) {
            if (!owned.contains(id)) {
                table.fail(id, Build.State.FAILED.wireName(), reason, Build.BASE);
            }
        }
    }

    Optional<BuildJob> find(TenantId tenant, String id) {
        return Optional.ofNullable(jobs.get(id)).filter(job -> job.tenant().equals(tenant));
    }

    List<BuildJob> all() {
        return List.copyOf(jobs.values());
    }

    /** Records a new build and starts its thread, which waits for {@link #start}. */
    synchronized BuildJob reserve(BuildTarget target) {
        if (jobs.size() >= MAX_BUILDS || countOf(target.tenant(), jobs.values()) >= MAX_BUILDS_PER_TENANT) {
            throw new FirepitException(NO_CAPACITY, "too many builds are waiting; try again once some have ended");
        }
        String id = Ids.next();
        var job = new BuildJob(id, target, folders.resolve(id), new BuildLog(table, id), sizeLimit);
        table.insert(target.tenant(), id, target.template(), Build.State.WAITING.wireName(), "");
        jobs.put(id, job);
        RequestContext.recordCreated(id);
        // Use a platform thread, because the programs that unpack an image die with the thread that started them.
        Thread.ofPlatform().daemon().name("build " + id).start(() -> run(job));
        return job;
    }

    void start(BuildJob job, BuildRequest request) {
        synchronized (job) {
            if (job.stopped().isPresent() || job.hasRequest()) {
                throw new FirepitException(
                        WRONG_STATE, "build %s has been started or stopped already".formatted(job.id()));
            }
            job.accept(request);
            try {
                HostFiles.makePrivateFolder(job.folder());
                for (String name : request.source().uploads()) {
                    uploads.linkIntoBuild(job, name);
                }
            } catch (IOException e) {
                job.stop(
                        Build.State.FAILED,
                        FirepitException.couldNot("take the build's files", e).getMessage());
            }
            queue.add(job);
        }
    }

    private void run(BuildJob job) {
        try (var ending = new Undo()) {
            ending.add(() -> job.ended().complete(true));
            ending.add(() -> jobs.remove(job.id()));
            ending.add(() -> running.remove(job));
            ending.add(() -> queue.remove(job));
            try {
                build(job);
            } catch (RuntimeException | Error e) {
                fail(job, e);
            }
        } catch (RuntimeException | Error e) {
            PeriodicJob.logFailure("ending build " + job.id(), e);
        }
    }

    private void build(BuildJob job) {
        try (var cleanUp = new Undo()) {
            cleanUp.add(() -> removeFiles(job));
            awaitAdmission(job);
            cleanUp.add(
                    job.failAfter(
                            timeout,
                            "the build ran over %d seconds; shorten it, or raise firepit.template.build-seconds"
                                    .formatted(timeout.toSeconds())),
                    timer -> timer.cancel(false));
            table.setState(
                    job.id(),
                    Build.State.BUILDING.wireName(),
                    job.request().source().description());
            builder.build(job);
        }
    }

    private void awaitAdmission(BuildJob job) {
        Instant deadline = Instant.now().plus(RESERVATION_TIMEOUT);
        for (boolean logged = false; ; LockSupport.parkNanos(POLL_INTERVAL.toNanos())) {
            int place = queue.indexOf(job);
            if (!job.hasRequest() && Instant.now().isAfter(deadline)) {
                job.stop(Build.State.FAILED, "its client never sent the steps");
            }
            job.throwIfStopped();
            if (place >= 0 && tryAdmit(job)) {
                return;
            }
            if (place >= 0 && !logged) {
                job.log().info("waiting for %d earlier builds".formatted(place + running.size()));
                logged = true;
            }
        }
    }

    /**
     * Starts the build if it is next: the oldest build of the tenant with the fewest running. A tenant with none
     * running may exceed the limit, up to twice, so that it doesn't wait for another tenant's long builds.
     */
    private boolean tryAdmit(BuildJob job) {
        synchronized (running) {
            boolean next = running.size() < (countOf(job.tenant(), running) == 0 ? 2L : 1L) * concurrency
                    && queue.stream()
                            .min(Comparator.comparingLong(waiting -> countOf(waiting.tenant(), running)))
                            .filter(job::equals)
                            .isPresent();
            if (next) {
                queue.remove(job);
                running.add(job);
            }
            return next;
        }
    }

    private static long countOf(TenantId tenant, Collection<BuildJob> among) {
        return among.stream().filter(job -> job.tenant().equals(tenant)).count();
    }

    private void removeFiles(BuildJob job) {
        synchronized (job) {
            uploads.release(job);
            HostFiles.deleteDeepTree(job.folder());
        }
    }

    private void fail(BuildJob job, Throwable failure) {
        BuildJob.Stop why = job.stopped().orElseGet(() -> {
            if (failure instanceof FirepitException) {
                return new BuildJob.Stop(Build.State.FAILED, String.valueOf(failure.getMessage()));
            }
            PeriodicJob.logFailure("build " + job.id(), failure);
            return new BuildJob.Stop(Build.State.FAILED, "this is a bug; the server's log has the details");
        });
        job.log().flush();
        table.fail(job.id(), why.state().wireName(), why.reason(), job.step());
    }

    /** Stops every build, and returns once all have ended. */
    void stopAll() {
        List<BuildJob> all = all();
        all.forEach(job -> job.stop(Build.State.FAILED, SERVER_STOPPED));
        all.forEach(job -> WaitLimit.OPERATION.join(job.ended(), "build %s to stop".formatted(job.id())));
    }
}
