package dev.firepit.sandbox.template;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.VmSize;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a reference stood for at one moment.
 *
 * @param build null for a template that comes with Firepit
 * @param disk the id of the build's snapshot; or for one that comes with Firepit, its name
 * @param fingerprint the same for any two whose sandboxes would be alike
 */
public record Template(
        TemplateReference reference, @Nullable String build, String disk, TemplateSpec blueprint, String fingerprint) {
    public static Template of(TemplateReference reference, String build, String snapshot, TemplateSpec blueprint) {
        return new Template(reference, build, snapshot, blueprint, fingerprint(snapshot, blueprint));
    }

    static String fingerprint(String content, TemplateSpec blueprint) {
        // A stored snapshot of the same blueprint may hold a running start command, and must not be found for this one.
        return HostFiles.sha256(StoredJson.bytes(
                blueprint.startup().runsPerSandbox()
                        ? List.of(content, blueprint, "not started")
                        : List.of(content, blueprint)));
    }

    public TenantId tenant() {
        return reference.tenant();
    }

    public boolean isBuiltIn() {
        return build == null;
    }

    /** Whether its snapshot lacks the start command, which must then run in each VM that is restored from it. */
    public boolean startsPerSandbox() {
        return blueprint.startup().runsPerSandbox();
    }

    /** Whether its memory was captured after its programs had a network, whose connections they may still wait on. */
    public boolean mayHoldConnections() {
        return blueprint.live() || (!blueprint.startup().isEmpty() && !startsPerSandbox());
    }

    public VmSize size() {
        return blueprint.size();
    }
}
