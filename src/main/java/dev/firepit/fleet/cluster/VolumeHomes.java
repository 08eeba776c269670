package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.PlacementCandidates;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.catalog.volume.VolumeTable;
import dev.firepit.volume.VolumeFolders;
import jakarta.inject.Singleton;
import java.util.Optional;

/** Decides which host of a fleet serves a request on a volume. An empty result means this host. */
@Singleton
public final class VolumeHomes {
    private final Catalog catalog;
    private final VolumeTable volumes;
    private final VolumeFolders folders;
    private final HostTable hosts;
    private final PlacementCandidates candidates;

    VolumeHomes(
            Catalog catalog,
            VolumeTable volumes,
            VolumeFolders folders,
            HostTable hosts,
            PlacementCandidates candidates) {
        this.catalog = catalog;
        this.volumes = volumes;
        this.folders = folders;
        this.hosts = hosts;
        this.candidates = candidates;
    }

    public Optional<HostRow> ofName(TenantId tenant, String name) {
        return unlessSelf(volumes.named(tenant, name).flatMap(this::home));
    }

    public Optional<HostRow> ofId(TenantId tenant, String id) {
        return unlessSelf(volumes.find(id)
                .filter(volume -> volume.tenant().equals(tenant))
                .flatMap(this::home));
    }

    /** A sandbox can mount several volumes only if one host has them all, so a tenant's are kept together. */
    public Optional<HostRow> forNew(TenantId tenant) {
        if (folders.isShared()) {
            return Optional.empty();
        }
        return unlessSelf(volumes.newest(tenant)
                .flatMap(this::home)
                .filter(host -> host.state().equals(HostRow.READY) && !host.draining())
                .or(() -> candidates.builder(tenant)));
    }

    private Optional<HostRow> home(Volume volume) {
        return Optional.ofNullable(volume.host()).flatMap(hosts::find);
    }

    private Optional<HostRow> unlessSelf(Optional<HostRow> host) {
        return host.filter(found -> !found.id().equals(catalog.host()));
    }
}
