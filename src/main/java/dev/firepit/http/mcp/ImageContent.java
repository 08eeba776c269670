package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Base64;
import java.util.Optional;

/**
 * An image of a kind that models read. Its type comes from its bytes, because the type that the guest states may be
 * wrong.
 */
record ImageContent(String mediaType, String base64) {
    /** In base64 this is 4 MiB, which the common models take. */
    static final int MAX_BYTES = 3 << 20;

    static Optional<String> typeOf(byte[] start) {
        String head = new String(start, 0, Math.min(start.length, 12), ISO_8859_1);
        if (head.startsWith("\u0089PNG\r\n")) {
            return Optional.of("image/png");
        } else if (head.startsWith("\u00ff\u00d8\u00ff")) {
            return Optional.of("image/jpeg");
        } else if (head.startsWith("GIF87a") || head.startsWith("GIF89a")) {
            return Optional.of("image/gif");
        }
        return head.startsWith("RIFF") && head.endsWith("WEBP") ? Optional.of("image/webp") : Optional.empty();
    }

    /** Empty if it is no image, or too large. */
    static Optional<ImageContent> of(byte[] bytes) {
        return typeOf(bytes)
                .filter(_ -> bytes.length <= MAX_BYTES)
                .map(type -> new ImageContent(type, Base64.getEncoder().encodeToString(bytes)));
    }

    static Optional<ImageContent> ofBase64(String text) {
        try {
            return of(Base64.getMimeDecoder().decode(text));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }
}
