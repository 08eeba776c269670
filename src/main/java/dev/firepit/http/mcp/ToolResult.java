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

    synchronized void say(String text) {
        parts.add(McpSchema.TextContent.builder(text).build());
    }

    /** Facts that a program may want to read too. */
    void sayJson(Object facts) {
        say(new String(StoredJson.bytes(facts), UTF_8));
    }

    synchronized void show(ImageContent picture) {
        parts.add(McpSchema.ImageContent.builder(picture.base64(), picture.mediaType())
                .build());
    }

    synchronized void fail(String why) {
        say(why);
        failed = true;
    }

    synchronized McpSchema.CallToolResult result() {
        return McpSchema.CallToolResult.builder()
                .content(List.copyOf(parts))
                .isError(failed)
                .build();
    }
}
