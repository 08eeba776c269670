package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Splits one file's content into requests. The agent commits the file on the last request, so an interrupted upload
 * leaves no file behind.
 */
final class FileUpload {
    private static final int KEEP_MODE = -1;

    /** Leaves room in the frame for the path and the attributes. */
    private static final int FIRST_CHUNK = RequestFrame.CHUNK_BYTES;

    /** Later chunks are larger, because for each one the agent switches user twice and sends a reply. */
    private static final int LATER_CHUNK = 3 * RequestFrame.CHUNK_BYTES;

    private final InputStream content;
    private final Map<String, String> attributes;
    private boolean ended;

    FileUpload(InputStream content) {
        this(content, Map.of());
    }

    FileUpload(InputStream content, Map<String, String> attributes) {
        this.attributes = attributes;
        this.content = content;
    }

    RequestFrame first(String user, String path, boolean followLink, OptionalInt mode, Optional<Instant> modifiedAt) {
        RequestFrame request = RequestFrame.onPath(AgentOperation.WRITE, user, path)
                .flag(followLink)
                .number(mode.orElse(KEEP_MODE))
                .flag(modifiedAt.isPresent())
                .instant(modifiedAt.orElse(Instant.EPOCH))
                .number(attributes.size());
        attributes.forEach((name, value) -> request.text("metadata", name).text("metadata", value));
        return withChunk(request, new byte[FIRST_CHUNK]);
    }

    void sendRest(AgentCall call) {
        var chunk = new byte[ended ? 0 : LATER_CHUNK];
        while (!ended) {
            call.send(withChunk(new RequestFrame(AgentOperation.WRITE_MORE), chunk));
        }
    }

    private RequestFrame withChunk(RequestFrame request, byte[] chunk) {
        try {
            int count = content.readNBytes(chunk, 0, chunk.length);
            ended = count < chunk.length;
            return request.flag(ended).data(chunk, count);
        } catch (IOException e) {
            throw incompleteUpload(e);
        }
    }

    static FirepitException incompleteUpload(IOException cause) {
        return new FirepitException(
                ErrorCode.INVALID_REQUEST, "the upload ended before it was complete; send it again", cause);
    }
}
