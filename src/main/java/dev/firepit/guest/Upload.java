package dev.firepit.guest;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** Cuts one file's content into requests. The agent commits the file on the last, so a cut-off upload leaves none. */
final class Upload {
    private static final int KEEP_MODE = -1;

    /** Leaves room in the frame for the path and the attributes. */
    private static final int FIRST_CHUNK = Request.CHUNK;

    /** For each, the agent changes its user twice and sends a reply. */
    private static final int LATER_CHUNK = 3 * Request.CHUNK;

    private final InputStream content;
    private final Map<String, String> attributes;
    private boolean ended;

    Upload(InputStream content) {
        this(content, Map.of());
    }

    Upload(InputStream content, Map<String, String> attributes) {
        this.attributes = attributes;
        this.content = content;
    }

    Request first(String user, String path, boolean followLink, OptionalInt mode, Optional<Instant> modifiedAt) {
        Request request = Request.onPath(Operation.WRITE, user, path)
                .flag(followLink)
                .number(mode.orElse(KEEP_MODE))
                .flag(modifiedAt.isPresent())
                .instant(modifiedAt.orElse(Instant.EPOCH))
                .number(attributes.size());
        attributes.forEach((name, value) -> request.text("metadata", name).text("metadata", value));
        return withChunk(request, new byte[FIRST_CHUNK]);
    }

    void sendRest(Call call) {
        var chunk = new byte[ended ? 0 : LATER_CHUNK];
        while (!ended) {
            call.send(withChunk(new Request(Operation.WRITE_MORE), chunk));
        }
    }

    private Request withChunk(Request request, byte[] chunk) {
        try {
            int count = content.readNBytes(chunk, 0, chunk.length);
            ended = count < chunk.length;
            return request.flag(ended).data(chunk, count);
        } catch (IOException e) {
            throw cutOff(e);
        }
    }

    static FirepitException cutOff(IOException cause) {
        return new FirepitException(
                ErrorCode.INVALID_REQUEST, "the upload ended before it was complete; send it again", cause);
    }
}
