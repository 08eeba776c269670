package dev.firepit.volume.mount;

import dev.firepit.base.catalog.HostReleases;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.volume.KeyMountTable;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.Scope;
import dev.firepit.volume.MountRequest;
import dev.firepit.volume.VolumeFolders;
import dev.firepit.volume.VolumeService;
import dev.firepit.volume.VolumeSpace;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds the volumes that a request names, and checks that they can be mounted as it asks. */
@Singleton
public final class MountResolver {
    private final VolumeService volumes;
    private final VolumeFolders folders;
    private final VolumeSpace space;
    private final KeyMountTable keyMounts;
    private final HostReleases releases;

    MountResolver(
            VolumeService volumes,
            VolumeFolders folders,
            VolumeSpace space,
            KeyMountTable keyMounts,
            HostReleases releases) {
        this.volumes = volumes;
        this.folders = folders;
        this.space = space;
        this.keyMounts = keyMounts;
        this.releases = releases;
    }

    /** Resolves mounts for a sandbox on this host, and makes the folders of their subpaths. */
    public List<MountRow> resolve(TenantId tenant, List<MountRequest> requests) {
        if (!requests.isEmpty()) {
            releases.requireAllUpgraded("volumes");
        }
        List<Volume> named =
                requests.stream().map(request -> named(tenant, request)).toList();
        return IntStream.range(0, named.size())
                .mapToObj(index -> resolve(requests.get(index), named.get(index)))
                .toList();
    }

    private MountRow resolve(MountRequest request, Volume volume) {
        if (!volume.isShared() && !folders.reaches(volume)) {
            throw FirepitException.inField(
                    ErrorCode.WRONG_STATE,
                    request.field() + "name",
                    "the volume '%s' is in the store of the host %s, and only a sandbox on that host can mount it; create the sandbox with the volume, while that host is up"
                            .formatted(volume.name(), volume.host()));
        }
        var mount = new MountRow(
                request.path(), volume.id(), volume.name(), request.subpath(), request.readOnly() || volume.readOnly());
        if (!mount.subpath().isEmpty() || volume.isShared()) {
            var source = new MountSource(volume, mount, folders, space);
            try {
                source.run(() -> source.open().close());
            } catch (IOException e) {
                throw source.explain(request.field(), e);
            }
        }
        return mount;
    }

    private Volume named(TenantId tenant, MountRequest request) {
        return volumes.named(tenant, request.name(), request.field() + "name");
    }

    /** The only host that can run a sandbox with these mounts, if any of them is in a host's own store. */
    public Optional<String> homeOf(TenantId tenant, List<MountRequest> requests) {
        Optional<String> home = Optional.empty();
        for (MountRequest request : requests) {
            Optional<String> host = Optional.ofNullable(named(tenant, request).host());
            if (home.isPresent() && host.isPresent() && !home.equals(host)) {
                throw FirepitException.invalid(
                        request.field() + "name",
                        "the volume '%s' is on another host than the ones before it; copy its files into a volume on theirs, or have the operator set volumes.dir"
                                .formatted(request.name()));
            }
            home = home.or(() -> host);
        }
        return home;
    }

    /** Checks the mounts for an agent's key, before the key is made. */
    public void check(TenantId tenant, List<MountRequest> requests) {
        MountRequest.requireApart(requests, List.of());
        var _ = homeOf(tenant, requests);
    }

    public void giveToKey(String key, List<MountRequest> requests) {
        if (!requests.isEmpty()) {
            keyMounts.insert(
                    key,
                    requests.stream()
                            .map(each ->
                                    new KeyMountTable.Row(each.name(), each.path(), each.subpath(), each.readOnly()))
                            .toList());
        }
    }

    /** What the sandboxes that this key makes over MCP get. Only an agent's key has any. */
    public List<MountRequest> ofKey(ApiKey key) {
        return key.scope() != Scope.AGENT
                ? List.of()
                : keyMounts.of(key.id()).stream()
                        .map(row ->
                                new MountRequest("key.volumes.", row.name(), row.path(), row.subpath(), row.readOnly()))
                        .toList();
    }

    MountSource sourceOf(MountRow mount) {
        Volume volume = volumes.find(mount.volume())
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.VOLUME_NOT_FOUND, "the volume '%s' has just been deleted".formatted(mount.name())));
        return new MountSource(volume, mount, folders, space);
    }
}
