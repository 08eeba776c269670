package dev.firepit.http.core;

import dev.firepit.base.catalog.TenantId;

/** Which host of a fleet must serve a request. A single host serves every request itself. */
public sealed interface TargetHost {
    TargetHost ANY_HOST = new AnyHost();

    /** The host that received the request. */
    record AnyHost() implements TargetHost {}

    /** The host that has the sandbox. If the sandbox moves during the request, the request follows it. */
    record SandboxOwner(String sandbox) implements TargetHost {}

    /** Like {@link SandboxOwner}, for a request that may give the sandbox's name. */
    record NamedSandboxOwner(TenantId tenant, String idOrName) implements TargetHost {}

    /** The host that takes the tenant's uploads and new builds, which must be on the same host. */
    record Builder(TenantId tenant) implements TargetHost {}

    /** The host whose gateway holds the request that waits for this approval. */
    record ApprovalOwner(TenantId tenant, String approval) implements TargetHost {}

    /** The host whose store has the volume of this name. Any host serves one that is on the shared filesystem. */
    record VolumeHome(TenantId tenant, String name) implements TargetHost {}

    /** Like {@link VolumeHome}, for a volume that is given by its id. */
    record VolumeHomeById(TenantId tenant, String id) implements TargetHost {}

    /** The host that takes the tenant's next volume. */
    record NewVolumeHome(TenantId tenant) implements TargetHost {}

    /** The host with this id or name. */
    record Named(String host) implements TargetHost {}

    /** The host that runs the build. */
    record BuildOwner(TenantId tenant, String build) implements TargetHost {}

    /** The host that runs the template's unfinished builds, which deleting the template cancels. */
    record TemplateBuildOwner(TenantId tenant, String template) implements TargetHost {}
}
