package dev.firepit.http.api.template;

import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.Scope;
import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.Map;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The size, defaults and start command that a template gives its sandboxes. */
@Schema(
        name = "Blueprint",
        description = "What a template's sandboxes begin with.",
        requiredProperties = {"cpus", "memoryMib", "diskMib", "user", "env", "startOnce", "systemd", "live"})
@RegisterForReflection
public record BlueprintDocument(
        int cpus,
        int memoryMib,
        int diskMib,
        String user,
        @Nullable String workdir,

        @Schema(description = "The values are empty for a key that only reads.")
        Map<String, String> env,

        @Schema(description = "The start command, which may be the image's ENTRYPOINT and CMD.") @Nullable
        String start,

        @Nullable String ready,

        @Schema(description = "Why the image's own command failed in the build, and so doesn't run.") @Nullable
        String startFailure,

        @Schema(description = "Whether its sandboxes share one run of the start command.")
        boolean startOnce,

        @Schema(description = "Whether its sandboxes boot with systemd.")
        boolean systemd,

        @Schema(description = "Whether it holds a checkpoint's memory, which fixes its size.")
        boolean live) {
    static BlueprintDocument of(TemplateSpec blueprint, Caller caller) {
        VmSize size = blueprint.size();
        CommandDefaults defaults = blueprint.defaults();
        var env = new TreeMap<>(defaults.env());
        if (!caller.has(Scope.USE)) {
            // A template made from a checkpoint has its sandbox's variables, which often hold credentials.
            env.replaceAll((_, _) -> "");
        }
        return new BlueprintDocument(
                size.cpus(),
                size.memoryMib(),
                size.diskMib(),
                defaults.user(),
                defaults.workdir(),
                env,
                blueprint.startup().shownStart(),
                blueprint.startup().shownReady(),
                blueprint.startup().service().failure(),
                blueprint.startup().once(),
                blueprint.startup().systemd(),
                blueprint.live());
    }
}
