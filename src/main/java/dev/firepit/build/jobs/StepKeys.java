package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.build.dockerfile.Mount;
import dev.firepit.sandbox.template.CommandDefaults;
import java.util.List;

/**
 * Makes the keys of the {@link StepCache}. A key's digest is the SHA-256 of a JSON array and is stored in the catalog,
 * so any change to an array invalidates existing caches. Each tenant has its own keys, since knowing an image's digests
 * doesn't prove access to it.
 */
final class StepKeys {
    /** Raise this when the same image should produce a different disk. */
    private static final int IMAGE_VERSION = 1;

    private StepKeys() {}

    static StepTable.Step ofBuiltIn(TenantId tenant, String fingerprint) {
        return of(tenant, List.of("built in", fingerprint));
    }

    static StepTable.Step ofImage(TenantId tenant, List<String> layers) {
        return of(tenant, List.of("image", IMAGE_VERSION, layers));
    }

    /**
     * The key of the disk that a step produces.
     *
     * @param diskId the snapshot that the step starts from
     * @param identity all else that the result depends on, as strings, numbers, and lists and maps of those
     */
    static StepTable.Step ofStep(TenantId tenant, String diskId, int diskMib, Object identity) {
        return of(tenant, List.of(diskId, diskMib, identity));
    }

    /** As in BuildKit, caches with one id are separate if their permissions or their starting disks differ. */
    static StepTable.Step ofCacheMount(TenantId tenant, String id, Mount.Permissions permissions, String seedDiskId) {
        return of(tenant, List.of("cache mount", id, permissions.owner(), permissions.mode(), seedDiskId));
    }

    /** The key that a cache mount is stored under. Its disk never leaves its host, so each host has its own entry. */
    static StepTable.Step onHost(StepTable.Step cacheMount, String host) {
        return of(cacheMount.tenant(), List.of("on host", host, cacheMount.digest()));
    }

    /** The identity of a step that runs a command, which includes its user, folder and variables. */
    static List<Object> commandIdentity(Object command, CommandDefaults defaults) {
        return List.of("run", command, defaults.user(), String.valueOf(defaults.workdir()), defaults.env());
    }

    private static StepTable.Step of(TenantId tenant, List<Object> parts) {
        return new StepTable.Step(tenant, HostFiles.sha256(StoredJson.bytes(parts)));
    }
}
