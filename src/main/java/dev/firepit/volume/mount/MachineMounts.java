package dev.firepit.volume.mount;

import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.GuestVolume;
import dev.firepit.vm.machine.Machine;
import dev.firepit.volume.nfs.NfsServer;
import dev.firepit.volume.nfs.NfsService;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Gives VMs their mounts. The caller must hold the lock of the VM's sandbox, or be the only one who knows the VM. */
@Singleton
public final class MachineMounts {
    private static final Logger LOG = Logger.getLogger(MachineMounts.class);

    /** The longest that other sandboxes wait for new locks while a guest asks for its own back. */
    private static final Duration GRACE_PERIOD = Duration.ofSeconds(30);

    private final NfsService nfs;
    private final MountResolver resolver;
    private final Map<String, NfsServer> servers = new ConcurrentHashMap<>();

    /** The machines whose guests haven't been told of a change of their mounts, or of their server. */
    private final Set<String> outdated = ConcurrentHashMap.newKeySet();

    /** Its one thread exists only while it has work, and is all that a hung filesystem holds up. */
    private final Executor cleaner = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().daemon().name("volume").factory());

    MachineMounts(NfsService nfs, MountResolver resolver) {
        this.nfs = nfs;
        this.resolver = resolver;
    }

    /**
     * Makes these the mounts of a running VM. A guest that was restored may have others, which it loses. One that
     * can't be served is mounted all the same, and gives errors.
     *
     * @param sameGuest whether it carries on where it stopped, unlike a fork or a rollback, and so may keep its locks
     */
    public void set(String sandbox, Machine machine, List<MountRow> mounts, boolean sameGuest) {
        set(sandbox, machine, mounts, List.of(), sameGuest, false);
    }

    /** Gives a running VM one more mount, and fails if that can't be served. */
    public void addTo(String sandbox, Machine machine, List<MountRow> before, MountRow mount) {
        List<MountRow> all = Stream.concat(before.stream(), Stream.of(mount)).toList();
        set(sandbox, machine, all, List.of(mount), false, false);
    }

    /**
     * Like {@link #set}, for a VM that is fresh from its template. A mount takes longer than the rest of a create, so the
     * guest finishes it while the sandbox is committed and the reply travels, and its first call waits for that.
     */
    public void setOfNew(String sandbox, Machine machine, List<MountRow> mounts) {
        set(sandbox, machine, mounts, mounts, false, true);
    }

    private void set(
            String sandbox,
            Machine machine,
            List<MountRow> mounts,
            List<MountRow> required,
            boolean sameGuest,
            boolean returnEarly) {
        if (mounts.isEmpty() && !machine.guest().hasHadVolumes() && !isOutdated(machine)) {
            // It has a server only if its agent was too old for a mount.
            Optional.ofNullable(servers.get(machine.id())).ifPresent(server -> retain(server, List.of()));
            return;
        }
        List<MountSource> sources = mounts.stream().map(resolver::sourceOf).toList();
        NfsServer server = serverOf(sandbox, machine, sameGuest);
        sources.forEach(source -> add(sandbox, server, source, required.contains(source.mount())));
        server.expectReclaims(GRACE_PERIOD);
        server.start();
        try {
            machine.guest()
                    .setVolumes(
                            sources.stream()
                                    .map(source -> new GuestVolume(
                                            source.exportName(), source.mount().path(), source.readOnly()))
                                    .toList(),
                            returnEarly);
            outdated.remove(machine.id());
        } finally {
            // Only now, so that the guest could write out what it had for a mount that it has lost.
            retain(server, sources);
        }
    }

    /** Cuts a paused VM off from all mounts but these. Its guest learns of that from {@link #set}. */
    public void restrict(Machine machine, List<MountRow> mounts) {
        NfsServer server = servers.get(machine.id());
        if (server != null) {
            retain(server, mounts.stream().map(resolver::sourceOf).toList());
            outdated.add(machine.id());
        }
    }

    /** Serves a VM that an earlier server left, without waiting for its guest. A volume that fails is only logged. */
    public void adopt(String sandbox, Machine machine, List<MountRow> mounts, boolean paused) {
        if (mounts.isEmpty()) {
            return;
        }
        NfsServer server = serverOf(sandbox, machine, true);
        for (MountRow mount : mounts) {
            PeriodicJob.runAndLogFailure(
                    "serving a volume to sandbox " + sandbox,
                    () -> add(sandbox, server, resolver.sourceOf(mount), false));
        }
        if (!paused) {
            server.trustReclaims(GRACE_PERIOD);
            server.expectReclaims(GRACE_PERIOD);
        }
        outdated.add(machine.id());
        server.start();
    }

    /** See {@link NfsService#whileAdopting}. */
    public void whileAdopting(Runnable adoption) {
        nfs.whileAdopting(adoption);
    }

    public boolean isOutdated(Machine machine) {
        return outdated.contains(machine.id());
    }

    /** Deletes, in the background, what the file server kept for a sandbox that no longer has this mount. */
    public void forget(String sandbox, MountRow mount) {
        try {
            MountSource source = resolver.sourceOf(mount);
            cleaner.execute(() -> PeriodicJob.runAndLogFailure(
                    "deleting the file server's record of sandbox " + sandbox,
                    () -> NfsService.deleteState(sandbox, source)));
        } catch (FirepitException ignored) {
            // It is a small file, which goes with the volume.
        }
    }

    private static void retain(NfsServer server, List<MountSource> sources) {
        server.retain(sources.stream().map(MountSource::exportName).collect(Collectors.toSet()));
    }

    private static void add(String sandbox, NfsServer server, MountSource source, boolean required) {
        source.space().prepare(source.volume());
        try {
            source.run(() -> server.add(source));
        } catch (IOException | FirepitException e) {
            if (required) {
                throw e instanceof IOException failure ? source.explain("", failure) : (FirepitException) e;
            }
            LOG.warnf(
                    "sandbox %s gets errors at %s, since '/%s' in the volume '%s' can't be served: %s",
                    sandbox,
                    source.mount().path(),
                    source.mount().subpath(),
                    source.volume().name(),
                    e.getMessage());
        }
    }

    private NfsServer serverOf(String sandbox, Machine machine, boolean sameGuest) {
        String id = machine.id();
        if (!servers.containsKey(id)) {
            machine.attachToSlot(slot -> {
                NfsServer server = nfs.serve(slot.volumeListener(), sandbox, sameGuest);
                servers.put(id, server);
                return () -> {
                    servers.remove(id);
                    outdated.remove(id);
                    server.close();
                };
            });
        }
        NfsServer server = servers.get(id);
        if (server == null) {
            throw new FirepitException(ErrorCode.VMM_FAULT, "the VM ended before it had its volumes; try again");
        }
        return server;
    }
}
