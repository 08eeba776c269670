package dev.firepit.http.mcp;

import io.modelcontextprotocol.spec.McpSchema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A tool that an agent can call. The description is all that a model knows of it. */
record Tool(String name, Effect effect, String description, List<ToolParameter> parameters, Consumer<ToolCall> action) {
    /** Clients decide by this whether to ask their user first. */
    enum Effect {
        READS,
        ADDS,
        CHANGES,
        RUNS
    }

    McpSchema.Tool describe() {
        var properties = new LinkedHashMap<String, Object>();
        parameters.forEach(parameter -> properties.put(parameter.name(), parameter.schema()));
        List<String> required = parameters.stream()
                .filter(ToolParameter::required)
                .map(ToolParameter::name)
                .toList();
        Map<String, Object> schema =
                Map.of("type", "object", "properties", properties, "required", required, "additionalProperties", false);
        return McpSchema.Tool.builder(name, schema)
                .description(description)
                .annotations(McpSchema.ToolAnnotations.builder()
                        .readOnlyHint(effect == Effect.READS)
                        .destructiveHint(effect == Effect.CHANGES || effect == Effect.RUNS)
                        .openWorldHint(effect == Effect.RUNS)
                        .build())
                .build();
    }
}
