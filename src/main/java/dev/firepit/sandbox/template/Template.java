package dev.firepit.sandbox.template;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.VmSize;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A template's build, as a reference resolved to it at one moment.
 *
 * @param build the build's id, or null for a built-in template
 * @param disk the id of the build's snapshot, or a built-in template's name
 * @param fingerprint a digest that is equal for any two templates whose sandboxes would be alike
 */
public record Template(
        TemplateReference reference, @Nullable String build, String disk, TemplateSpec spec, String fingerprint) {
    public static Template of(TemplateReference reference, String build, String snapshot, TemplateSpec spec) {
        return new Template(reference, build, snapshot, spec, fingerprint(snapshot, spec));
    }

    static String fingerprint(String content, TemplateSpec spec) {
        // A snapshot that an earlier version stored for the same spec may have the start command already running. The
        // extra part keeps that snapshot from being used.
        return HostFiles.sha256(StoredJson.bytes(
                spec.startup().runsPerSandbox() ? List.of(content, spec, "not started") : List.of(content, spec)));
    }

    public TenantId tenant() {
        return reference.tenant();
    }

    public boolean isBuiltIn() {
        return build == null;
    }

    /** Whether its snapshot lacks the start command, which must then run in each VM that is restored from it. */
    public boolean startsPerSandbox() {
        return !spec.live() && spec.startup().runsPerSandbox();
    }

    /** Whether its memory was captured after its programs had network access, so they may hold dead connections. */
    public boolean mayHoldConnections() {
        return spec.live() || (!spec.startup().isEmpty() && !startsPerSandbox());
    }

    public VmSize size() {
        return spec.size();
    }
}
