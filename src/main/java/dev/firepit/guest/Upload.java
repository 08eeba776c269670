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
        return withChunk(request);
    }

    void sendRest(Call call) {
        while (!ended) {
            call.send(withChunk(new Request(Operation.WRITE_MORE)));
        }
    }

    private Request withChunk(Request request) {
        try {
            byte[] chunk = content.readNBytes(Request.CHUNK);
            ended = chunk.length < Request.CHUNK;
            return request.flag(ended).data(chunk);
        } catch (IOException e) {
            throw cutOff(e);
        }
    }

    static FirepitException cutOff(IOException cause) {
        return new FirepitException(
                ErrorCode.INVALID_REQUEST, "the upload ended before it was complete; send it again", cause);
    }
}
