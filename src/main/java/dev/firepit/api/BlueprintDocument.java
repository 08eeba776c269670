package dev.firepit.api;

import dev.firepit.template.Blueprint;
import dev.firepit.template.Defaults;
import dev.firepit.vmm.Size;
import java.util.Map;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

@Schema(
        name = "Blueprint",
        description = "What a template's sandboxes begin with.",
        requiredProperties = {"cpus", "memoryMib", "diskMib", "user", "env", "live"})
public record BlueprintDocument(
        int cpus,
        int memoryMib,
        int diskMib,
        String user,
        @Nullable String workdir,
        Map<String, String> env,
        @Nullable String start,
        @Nullable String ready,

        @Schema(description = "Whether it holds a checkpoint's memory, which fixes its size.")
        boolean live) {
    static BlueprintDocument of(Blueprint blueprint) {
        Size size = blueprint.size();
        Defaults defaults = blueprint.defaults();
        return new BlueprintDocument(
                size.cpus(),
                size.memoryMib(),
                size.diskMib(),
                defaults.user(),
                defaults.workdir(),
                new TreeMap<>(defaults.env()),
                blueprint.startup().start(),
                blueprint.startup().ready(),
                blueprint.live());
    }
}
