package dev.firepit.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.host.Json;
import io.modelcontextprotocol.spec.McpSchema;
import java.util.ArrayList;
import java.util.List;

/** What a tool gives back: texts and images, in order. */
final class Answer {
    private final List<McpSchema.Content> parts = new ArrayList<>();
    private boolean failed;

    synchronized void say(String text) {
        parts.add(McpSchema.TextContent.builder(text).build());
    }

    /** Facts that a program may want to read too. */
    void sayJson(Object facts) {
        say(new String(Json.bytes(facts), UTF_8));
    }

    synchronized void show(Picture picture) {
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
