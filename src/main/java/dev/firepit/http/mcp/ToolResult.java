package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.StoredJson;
import io.modelcontextprotocol.spec.McpSchema;
import java.util.ArrayList;
import java.util.List;

/** What a tool gives back: texts and images, in order. */
final class ToolResult {
    private final List<McpSchema.Content> parts = new ArrayList<>();
    private boolean failed;

    synchronized void addText(String text) {
        parts.add(McpSchema.TextContent.builder(text).build());
    }

    /** Adds data as JSON text, which both a model and a program can read. */
    void addJson(Object data) {
        addText(new String(StoredJson.bytes(data), UTF_8));
    }

    synchronized void addImage(ImageContent image) {
        parts.add(McpSchema.ImageContent.builder(image.base64(), image.mediaType())
                .build());
    }

    synchronized void fail(String why) {
        addText(why);
        failed = true;
    }

    synchronized McpSchema.CallToolResult toMcp() {
        return McpSchema.CallToolResult.builder()
                .content(List.copyOf(parts))
                .isError(failed)
                .build();
    }
}
