package dev.firepit.http.core;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.jboss.logging.Logger;

/** A download whose bytes are written, rather than read from a stream. The response begins with its first chunk. */
public final class ResponseStream extends OutputStream {
    private static final Logger LOG = Logger.getLogger(ResponseStream.class);
    private static final int CHUNK_BYTES = 128 << 10;

    private final ResponseWriter writer;
    private final String mediaType;
    private final ByteArrayOutputStream waiting = new ByteArrayOutputStream();

    private ResponseStream(ResponseWriter writer, String mediaType) {
        this.writer = writer;
        this.mediaType = mediaType;
    }

    /** Sends what the content writes as the whole response. A failure after the first chunk breaks the connection. */
    public static void send(HttpExchange exchange, String mediaType, Consumer<OutputStream> content) {
        ResponseWriter writer = exchange.writer();
        var stream = new ResponseStream(writer, mediaType);
        try {
            content.accept(stream);
            if (writer.hasBegun()) {
                stream.sendWaiting();
                writer.end();
            } else {
                writer.send(200, mediaType, stream.waiting.toByteArray());
            }
        } catch (RuntimeException e) {
            if (!writer.hasBegun()) {
                throw e;
            }
            LOG.infof(
                    "the download of %s broke off: %s",
                    Authenticator.loggablePath(exchange.request()),
                    FailureTranslator.translate(e).getMessage().replaceAll("\\p{Cntrl}", "?"));
            writer.abort();
        }
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        waiting.write(bytes, offset, length);
        if (waiting.size() >= CHUNK_BYTES) {
            sendWaiting();
        }
    }

    private void sendWaiting() {
        if (!writer.hasBegun()) {
            writer.begin(mediaType);
        }
        if (waiting.size() > 0 && !writer.write(waiting.toByteArray())) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the client has gone");
        }
        waiting.reset();
    }
}
