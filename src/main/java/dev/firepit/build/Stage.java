package dev.firepit.build;

import static dev.firepit.error.ErrorCode.BUILD_FAILED;

import dev.firepit.catalog.StepTable;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.GuestFiles;
import dev.firepit.machine.Captures;
import dev.firepit.sandbox.Limits;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.template.Defaults;
import dev.firepit.template.Furnishing;
import dev.firepit.template.Startup;
import dev.firepit.template.Transcript;
import dev.firepit.template.Workshop;
import dev.firepit.vmm.Size;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A disk that steps change one after another. A VM is booted on it only when a step isn't cached. */
final class Stage implements AutoCloseable {
    private static final String USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private final Job job;
    private final Size size;
    private final Startup startup;
    private final StepCache cache;
    private final Function<Path, Workshop> boot;
    private final Captures captures;
    private final Furnishing furnishing;
    private SnapshotKeeper.Pin disk;
    private Defaults defaults;
    private boolean forced;
    private @Nullable Workshop workshop;

    Stage(
            Job job,
            Foundation foundation,
            StepCache cache,
            Function<Path, Workshop> boot,
            Captures captures,
            Furnishing furnishing) {
        this.job = job;
        this.cache = cache;
        this.boot = boot;
        this.captures = captures;
        this.furnishing = furnishing;
        size = job.order().size(foundation.size());
        startup = foundation.startup();
        disk = foundation.disk();
        defaults = foundation.defaults();
        forced = job.request().noCache();
    }

    /** As it stands now. */
    Foundation result() {
        return new Foundation(disk.again(), defaults, size, startup);
    }

    /** Changes whenever its files may have. */
    String diskId() {
        return disk.id();
    }

    Defaults defaults() {
        return defaults;
    }

    void setDefaults(Defaults changed) {
        Limits.checkEnv(changed.env());
        defaults = changed;
    }

    /** What a step's {@code $VARIABLE} can name. */
    Map<String, String> variables() {
        var variables = new HashMap<>(defaults.env());
        variables.putIfAbsent("PATH", USUAL_PATH);
        return variables;
    }

    /** Leaves the cache unread from here on. */
    void force() {
        forced = true;
    }

    /** Runs a command, which must succeed. */
    void run(Function<GuestFiles, List<String>> argv, Object identity, Defaults as) {
        step(List.of("run", identity, as.user(), String.valueOf(as.workdir()), as.env()), files -> {
            // Each time, since an earlier step may have installed a Python or replaced the system's CAs.
            furnishing.apply(files, as);
            var transcript = new Transcript(job.log()::output);
            int status = workshop()
                    .run(workshop().spec(argv.apply(files), as, Optional.empty()), transcript)
                    .exitCode();
            if (status != 0) {
                throw new FirepitException(
                        BUILD_FAILED, "it exited with status %d%s".formatted(status, transcript.ending()));
            }
        });
    }

    /** Makes the folder for this owner, unless it is there. */
    void makeFolder(String owner, String path) {
        step(List.of("folder", owner, path), files -> files.mkdir(GuestFiles.unhindered(owner), path));
    }

    /** {@code identity} holds all that the work's result depends on, but for the disk. */
    void step(Object identity, Consumer<GuestFiles> work) {
        job.check();
        StepTable.Step entry = StepCache.step(job.tenant(), disk.id(), size.diskMib(), identity);
        Optional<SnapshotKeeper.Pin> cached = forced ? Optional.empty() : cache.find(entry);
        if (cached.isPresent()) {
            advance(cached.get());
            rest();
            job.log().info("cached");
        } else {
            work.accept(files());
            advance(cache.put(entry, captures.captureDisk(workshop().machine(), true)));
        }
    }

    private void advance(SnapshotKeeper.Pin next) {
        disk.close();
        disk = next;
    }

    GuestFiles files() {
        return workshop().files();
    }

    private Workshop workshop() {
        if (workshop == null) {
            workshop = boot.apply(disk.openDisk().disk());
        }
        return workshop;
    }

    /** Ends its VM, if it has one. */
    void rest() {
        Optional<Workshop> ending = Optional.ofNullable(workshop);
        workshop = null;
        ending.ifPresent(Workshop::close);
    }

    @Override
    public void close() {
        try (var _ = disk) {
            rest();
        }
    }
}
