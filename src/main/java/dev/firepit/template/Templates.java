package dev.firepit.template;

import static dev.firepit.error.ErrorCode.TEMPLATE_NOT_FOUND;

import dev.firepit.catalog.TemplateTable;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.ProcessSpec;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Json;
import dev.firepit.host.KeyedLocks;
import dev.firepit.image.GuestImage;
import dev.firepit.machine.Captures;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.machine.Platforms;
import dev.firepit.secret.Authority;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Artifacts;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.vmm.RateLimits;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jboss.logging.Logger;

/** Finds or makes the snapshot that sandboxes of a template and size start from. */
@Singleton
public final class Templates {
    public static final String BASE = "base";

    private static final Logger LOG = Logger.getLogger(Templates.class);
    private static final Duration STEP_DEADLINE = Duration.ofMinutes(3);

    /** What this reads is in the snapshot's page cache, where every sandbox shares it. */
    private static final List<String> WARM_UP =
            List.of("/bin/bash", "-l", "-c", "python3 -c 'import json, os, re'; sudo true; ls | cat");

    private final TemplateTable table;
    private final Snapshots snapshots;
    private final Artifacts artifacts;
    private final Machines machines;
    private final Captures captures;
    private final GuestImage image;
    private final Authority authority;
    private final String recipe;
    private final Map<Size, Snapshot> ready = new ConcurrentHashMap<>();
    private final KeyedLocks<Size> making = new KeyedLocks<>();

    Templates(
            Settings settings,
            TemplateTable table,
            Snapshots snapshots,
            Artifacts artifacts,
            Machines machines,
            Captures captures,
            Platforms platforms,
            GuestImage image,
            Authority authority) {
        this.table = table;
        this.snapshots = snapshots;
        this.artifacts = artifacts;
        this.machines = machines;
        this.captures = captures;
        this.image = image;
        this.authority = authority;
        // Firecracker's snapshots hold the rate limits too.
        this.recipe = HostFiles.sha256(Json.bytes(List.of(
                image.baseDigest(),
                platforms.current(),
                RateLimits.of(settings),
                platforms.vmm().kernelArguments(),
                authority.pem(),
                WARM_UP)));
    }

    /** Forgets snapshots that were made from another kernel, agent, VMM, image or CA. */
    public void forgetOutdated() {
        table.deleteOtherRecipes(BASE, recipe);
    }

    /** The digests of the files that templates are booted from. */
    public List<String> artifacts() {
        return List.of(image.baseDigest());
    }

    public Snapshot snapshot(String name, Size size) {
        if (!name.equals(BASE)) {
            throw FirepitException.inField(
                    TEMPLATE_NOT_FOUND, "template", "there is no template '%s'; use '%s'".formatted(name, BASE));
        }
        try (var _ = making.lock(size)) {
            Snapshot snapshot = ready.get(size);
            if (snapshot == null) {
                var key = new TemplateTable.Key(name, recipe, size.cpus(), size.memoryMib(), size.diskMib());
                snapshot = table.snapshot(key).flatMap(this::openIfWhole).orElseGet(() -> make(key, size));
                ready.put(size, snapshot);
            }
            return snapshot;
        }
    }

    private Optional<Snapshot> openIfWhole(String id) {
        try {
            return Optional.of(snapshots.open(id));
        } catch (FirepitException e) {
            LOG.warnf("making a template again, since %s", e.getMessage());
            return Optional.empty();
        }
    }

    private Snapshot make(TemplateTable.Key key, Size size) {
        LOG.infof(
                "booting the template %s once, with %d vCPU and %d MiB", key.template(), size.cpus(), size.memoryMib());
        Machine machine = machines.boot(artifacts.path(artifacts.keep(image.baseDisk(), image.baseDigest())), size);
        try {
            warmUp(machine);
            Trust.install(machine.guest().files(), authority.pem());
            machine.guest().sync(STEP_DEADLINE);
            machine.guest().disconnect();
            Snapshot snapshot = captures.capture(machine, true);
            table.put(key, snapshot.id());
            return snapshot;
        } finally {
            machine.destroy();
        }
    }

    private static void warmUp(Machine machine) {
        machine.guest().reset(Optional.empty());
        var spec = new ProcessSpec(
                WARM_UP, "user", Optional.empty(), Map.of(), false, Optional.empty(), Optional.of(STEP_DEADLINE));
        machine.guest().processes().runUnlisted(spec);
    }
}
