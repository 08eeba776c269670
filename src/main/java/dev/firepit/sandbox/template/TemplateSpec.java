package dev.firepit.sandbox.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * A built template's settings: everything except its disk. Its JSON is stored, and is part of the fingerprint.
 *
 * @param size the default size of its sandboxes
 * @param live whether its snapshot is a full checkpoint, whose memory can't be made again by a boot
 * @param salt a value that keeps this build from reusing the booted snapshot of an identical earlier build
 * @param dockerfile null if it has none, so that such a template keeps the fingerprint that it had without this field
 */
@RegisterForReflection
public record TemplateSpec(
        CommandDefaults defaults,
        VmSize size,
        StartCommand startup,
        boolean live,
        @Nullable String salt,
        @Nullable DockerfileSettings dockerfile) {
    public TemplateSpec(
            CommandDefaults defaults, VmSize size, StartCommand startup, boolean live, @Nullable String salt) {
        this(defaults, size, startup, live, salt, null);
    }

    /**
     * The column {@code defaults} of its sandboxes, which their checkpoints and forks inherit. It has the start command
     * too, since a sandbox outlives its template, but never the build's network.
     */
    public String toSandboxColumn() {
        ObjectNode json = StoredJson.MAPPER.valueToTree(defaults);
        if (startup.startsProcesses()) {
            json.set("startup", StoredJson.MAPPER.valueToTree(startup.withoutNetwork()));
        }
        return new String(StoredJson.bytes(json), UTF_8);
    }
}
