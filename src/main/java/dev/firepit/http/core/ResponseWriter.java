package dev.firepit.http.core;

import static io.vertx.core.http.HttpHeaders.CONTENT_TYPE;
import static jakarta.ws.rs.core.MediaType.APPLICATION_JSON;

import dev.firepit.base.error.FirepitException;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/**
 * Writes a response from blocking code, whole or as a stream with back-pressure. Never call it on an event loop, unless
 * a method says that it doesn't block.
 */
public final class ResponseWriter {
    private static final Logger LOG = Logger.getLogger(ResponseWriter.class);
    private static final int CHUNK_BYTES = 128 * 1024;

    /** Writes a JSON document to a stream. */
    public interface JsonBody {
        void writeTo(OutputStream out) throws IOException;
    }

    private final HttpExchange exchange;
    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private Future<Void> lastWrite = Future.succeededFuture();
    private boolean begun;

    ResponseWriter(HttpExchange exchange) {
        this.exchange = exchange;
        request = exchange.request();
        response = exchange.response();
    }

    boolean canSetHeaders() {
        return !begun && !response.headWritten();
    }

    public boolean hasBegun() {
        return begun;
    }

    /** Sends a whole response, or aborts the response if one has already begun. */
    public void send(int status, String mediaType, byte[] body) {
        if (begun) {
            abort();
        } else {
            finish(() -> response.setStatusCode(status)
                    .putHeader(CONTENT_TYPE, mediaType)
                    .end(Buffer.buffer(body)));
        }
    }

    /** Begins with whatever status and headers have been set, and sends them at once. */
    public void sendHead(boolean chunked) {
        begun = true;
        lastWrite = response.setChunked(chunked).write(Buffer.buffer());
    }

    /** Sends JSON as it is generated, since escapes can make it six times the size of its text. */
    public void sendJson(JsonBody document) {
        var body = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                if (size() >= CHUNK_BYTES) {
                    if (!begun) {
                        begin(APPLICATION_JSON);
                    }
                    ResponseWriter.this.write(toByteArray());
                    reset();
                }
                super.write(bytes, offset, length);
            }
        };
        try {
            document.writeTo(body);
        } catch (IOException e) {
            throw new IllegalStateException("can't write a reply", e);
        }
        if (!begun) {
            finish(() -> response.putHeader(CONTENT_TYPE, APPLICATION_JSON).end(Buffer.buffer(body.toByteArray())));
        } else if (write(body.toByteArray())) {
            end();
        } else {
            abort();
        }
    }

    /**
     * Ends the response on the event loop, and waits for that. Once the route returns, Quarkus touches the response
     * again, which must not overlap with its being encoded. A write that fails closes the connection, so that the
     * client isn't left waiting.
     */
    private void finish(Supplier<Future<Void>> end) {
        var written = new CompletableFuture<Boolean>();
        exchange.eventLoop().runOnContext(_ -> {
            try {
                if (!exchange.isOver()) {
                    end.get().onFailure(_ -> request.connection().close());
                }
            } finally {
                written.complete(true);
            }
        });
        written.join();
    }

    /** Sends the content as the whole response, and closes it. A failure after the first byte breaks the connection. */
    public void download(String mediaType, InputStream content) {
        var chunk = new byte[CHUNK_BYTES];
        boolean complete = false;
        try (content) {
            int count = content.read(chunk);
            begin(mediaType);
            while (count >= 0 && write(Arrays.copyOf(chunk, count))) {
                count = content.read(chunk);
            }
            complete = count < 0;
        } catch (IOException | RuntimeException e) {
            FirepitException failure = FailureTranslator.translate(e);
            if (!begun) {
                throw failure;
            }
            LOG.infof("the download of %s broke off: %s", request.path(), failure.getMessage());
        }
        if (complete) {
            end();
        } else {
            abort();
        }
    }

    public void begin(String mediaType) {
        response.setChunked(true).putHeader(CONTENT_TYPE, mediaType);
        begun = true;
    }

    /** Waits until the previous write has left, then queues this one. False if the client has gone. */
    public boolean write(byte[] bytes) {
        if (!flush()) {
            return false;
        }
        lastWrite = response.write(Buffer.buffer(bytes));
        return true;
    }

    /** Waits until what was written has left. False if the client has gone. */
    public boolean flush() {
        try {
            lastWrite.toCompletionStage().toCompletableFuture().join();
        } catch (CompletionException e) {
            return false;
        }
        return !exchange.isOver();
    }

    /** Queues the bytes unless the response has ended or is backed up. Never blocks. */
    public void offer(byte[] bytes) {
        try {
            if (!response.writeQueueFull()) {
                response.write(Buffer.buffer(bytes));
            }
        } catch (IllegalStateException e) {
            // Another thread ended the response.
        }
    }

    public void end() {
        finish(response::end);
    }

    /** Aborts the response, so that the client can't take it for complete. */
    public void abort() {
        if (!exchange.isOver()) {
            ResponseAborter.abort(request);
        }
        // Quarkus ends whatever response a route leaves open, which would pass the download off as complete.
        exchange.awaitOver();
    }
}
