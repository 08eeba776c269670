package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static dev.firepit.vm.agent.GuestFiles.withoutPermissionChecks;

import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.build.dockerfile.FileOrigin;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.Mount;
import dev.firepit.vm.agent.GuestMounts;
import dev.firepit.vm.agent.TreeUpload;
import java.io.ByteArrayInputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The mounts of one RUN. It puts each one's files where the guest can bind them, and saves the caches afterwards. */
final class RunMounts {
    /** The folder of a cache's disk that holds the cache, which keeps ext4's {@code lost+found} out of it. */
    private static final String CACHE_FOLDER = "/cache";

    /** A mount whose source is ready, and which takes its absolute target. */
    private record Ready(String target, Consumer<String> mountAt) {}

    private final BuildJob job;
    private final Stage stage;
    private final BuildInputs inputs;
    private final CacheMounts caches;
    private final List<Mount> mounts;
    private final String workdir;
    private final Map<StepTable.Step, StepDisks.Writable> attachedCaches = new HashMap<>();
    private final Set<StepTable.Step> writableCaches = new HashSet<>();
    private StepDisks.@Nullable Writable contextDisk;

    RunMounts(BuildJob job, Stage stage, BuildInputs inputs, CacheMounts caches, List<Mount> mounts, String workdir) {
        this.job = job;
        this.stage = stage;
        this.inputs = inputs;
        this.caches = caches;
        this.mounts = mounts;
        this.workdir = workdir;
    }

    /** What the step's result depends on. That is neither a cache's content nor a secret's value. */
    List<List<?>> identity() {
        return mounts.stream().map(this::identityOf).toList();
    }

    private List<?> identityOf(Mount mount) {
        return switch (mount) {
            case Mount.Bind bind ->
                List.of(
                        "bind",
                        bind.target(),
                        bind.readOnly(),
                        bind.from() instanceof FileOrigin.Context
                                ? contextOf(bind).identity(bind.source(), PathFilter.ALL)
                                : inputs.disk(bind.from()).id() + bind.source());
            case Mount.Cache cache ->
                List.of("cache", cache.target(), cache.readOnly(), keyOf(cache).digest(), cache.source());
            case Mount.Tmpfs tmpfs -> List.of("tmpfs", tmpfs.target(), tmpfs.readOnly(), tmpfs.bytes());
            case Mount.BuildSecret secret ->
                List.of(
                        "secret",
                        secret.id(),
                        job.secrets().has(secret.id()),
                        String.valueOf(secret.target()),
                        String.valueOf(secret.variable()),
                        secret.permissions().owner(),
                        secret.permissions().mode());
            case Mount.Ssh _ -> List.of("ssh");
        };
    }

    private ContextFiles contextOf(Mount.Bind bind) {
        return inputs.context(Glob.hasWildcard(bind.source()));
    }

    private StepTable.Step keyOf(Mount.Cache cache) {
        return StepKeys.ofCacheMount(
                job.tenant(),
                cache.id(),
                cache.permissions(),
                cache.seed() == null ? "" : inputs.disk(cache.seed()).id());
    }

    private <T extends Mount> Stream<T> ofType(Class<T> type) {
        return mounts.stream().filter(type::isInstance).map(type::cast);
    }

    private boolean hasSecrets() {
        return ofType(Mount.BuildSecret.class).anyMatch(secret -> job.secrets().has(secret.id()));
    }

    /** As in BuildKit, an optional secret that wasn't sent leaves its variable empty. */
    Map<String, String> secretVariables() {
        var variables = new HashMap<String, String>();
        ofType(Mount.BuildSecret.class).forEach(secret -> {
            if (secret.variable() != null) {
                variables.put(secret.variable(), job.secrets().text(secret.id()).orElse(""));
            }
        });
        return variables;
    }

    Undo lockCaches() {
        return caches.lock(
                job,
                ofType(Mount.Cache.class)
                        .filter(Mount.Cache::locked)
                        .map(this::keyOf)
                        .toList());
    }

    /** Makes all sources ready first, since a mount may hide them, and then mounts each before any inside it. */
    void mount() {
        var ready = new ArrayList<Ready>();
        for (Mount mount : mounts) {
            switch (mount) {
                case Mount.Bind bind -> ready.add(bound(sourceOf(bind), bind.target(), bind.readOnly()));
                case Mount.Cache cache -> ready.add(bound(sourceOf(cache), cache.target(), cache.readOnly()));
                case Mount.Tmpfs(String target, boolean readOnly, long bytes) ->
                    ready.add(new Ready(Glob.resolve(workdir, target), path -> guest().tmpfs(path, bytes, readOnly)));
                case Mount.BuildSecret secret -> {
                    if (secret.target() != null && job.secrets().has(secret.id())) {
                        ready.add(bound(sourceOf(secret), secret.target(), true));
                    }
                }
                case Mount.Ssh _ -> job.log().info("a build has no SSH agent, so this step runs without one");
            }
        }
        ready.sort(Comparator.comparingInt(next -> Glob.partsOf(next.target).size()));
        ready.forEach(next -> next.mountAt.accept(next.target));
    }

    private GuestMounts guest() {
        return stage.disks().mounts();
    }

    private Ready bound(String source, String target, boolean readOnly) {
        return new Ready(Glob.resolve(workdir, target), path -> guest().bind(source, path, readOnly));
    }

    private String sourceOf(Mount.Bind bind) {
        StepDisks disks = stage.disks();
        if (!(bind.from() instanceof FileOrigin.Context)) {
            AttachedDisk disk = bind.readOnly()
                    ? disks.attachSource(inputs.disk(bind.from()), bind.source())
                    : new AttachedDisk(
                            stage.files(),
                            disks.attachWritableSource(inputs.disk(bind.from()), bind.source())
                                    .folder());
            return disk.require(bind.source()).path();
        }
        if (contextDisk == null) {
            contextDisk = disks.attachWritable(inputs.emptyDisk());
        }
        String path = contextDisk.folder() + "/" + mounts.indexOf(bind);
        var part = new CopyInstruction.Part(contextOf(bind), bind.source(), PathFilter.ALL, false);
        new CopyInstruction(List.of(part), bind.source().equals("/") ? path + "/" : path, null, null)
                .send(stage.files(), _ -> false);
        return path;
    }

    private String sourceOf(Mount.Cache cache) {
        StepTable.Step key = keyOf(cache);
        if (!cache.readOnly()) {
            writableCaches.add(key);
        }
        String root =
                attachedCaches.computeIfAbsent(key, _ -> attach(cache, key)).folder();
        if (cache.seed() != null) {
            return new AttachedDisk(stage.files(), root).require(cache.source()).path();
        }
        return stage.files()
                .mkdir(withoutPermissionChecks(cache.permissions().owner()), root + CACHE_FOLDER + cache.source())
                .path();
    }

    private StepDisks.Writable attach(Mount.Cache cache, StepTable.Step key) {
        try (var stored = caches.find(job, key).orElse(null)) {
            if (stored != null) {
                return stage.disks().attachWritable(stored);
            }
        } catch (FirepitException e) {
            if (e.code() != SNAPSHOT_DAMAGED) {
                throw e;
            }
            throw new FirepitException(
                    BUILD_FAILED, "the cache '%s' is damaged; build once with --no-cache".formatted(cache.id()), e);
        }
        if (cache.seed() != null) {
            return stage.disks().attachWritableSource(inputs.disk(cache.seed()), cache.source());
        }
        StepDisks.Writable disk = stage.disks().attachWritable(inputs.emptyDisk());
        Mount.Permissions permissions = cache.permissions();
        try (TreeUpload tree = stage.files().writeTree(ROOT, disk.folder())) {
            tree.folder(
                    disk.folder() + CACHE_FOLDER,
                    new TreeUpload.Attributes(
                            withoutPermissionChecks(permissions.owner()), permissions.mode(), Instant.now()));
            tree.finish();
        }
        return disk;
    }

    private String sourceOf(Mount.BuildSecret secret) {
        String path = stage.disks().newPath();
        stage.files().mkdir(ROOT, GuestMounts.STAGING);
        stage.files()
                .write(
                        withoutPermissionChecks(secret.permissions().owner()),
                        path,
                        new ByteArrayInputStream(
                                job.secrets().bytes(secret.id()).orElseThrow()),
                        OptionalInt.of(secret.permissions().mode()));
        return path;
    }

    /** A step often copies a secret into a file, such as .npmrc, and deletes that before it ends. */
    void eraseCopiesOfSecrets() {
        if (hasSecrets()) {
            requireErased(stage.eraseDeletedFiles());
        }
    }

    private static void requireErased(boolean erased) {
        if (!erased) {
            throw new FirepitException(
                    BUILD_FAILED,
                    "the files that it deleted couldn't all be erased from the disk, and one may have held a secret;"
                            + " make sure that no step damages or thaws the filesystem, and build again with --no-cache");
        }
    }

    void unmountAndSaveCaches() {
        stage.disks().unmountAll();
        attachedCaches.forEach((key, disk) -> {
            if (writableCaches.contains(key)) {
                stage.disks().extract(disk, extracted -> {
                    if (hasSecrets()) {
                        requireErased(extracted.deletedFilesErased());
                    }
                    caches.save(job, key, extracted.image());
                });
            }
        });
    }
}
