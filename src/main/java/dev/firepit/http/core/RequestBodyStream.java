package dev.firepit.http.core;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.NetSocket;
import io.vertx.core.streams.ReadStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BooleanSupplier;

/**
 * A request's body or a socket's input, with no limit on size or on pauses: a terminal's input may be silent for hours.
 */
public final class RequestBodyStream extends InputStream {
    /** Chunks asked for ahead of the reader, which bounds the queue. */
    private static final int WINDOW = 8;

    private sealed interface Item {}

    private record Data(Buffer bytes) implements Item {}

    private record End(boolean complete) implements Item {}

    private final BlockingQueue<Item> queue = new LinkedBlockingQueue<>();
    private final ReadStream<Buffer> source;
    private final BooleanSupplier hasEnded;
    private final Context eventLoop;
    private Buffer current = Buffer.buffer(0);
    private int position;
    private boolean ended;

    private RequestBodyStream(ReadStream<Buffer> source, BooleanSupplier hasEnded, Context eventLoop) {
        this.source = source;
        this.hasEnded = hasEnded;
        this.eventLoop = eventLoop;
    }

    static RequestBodyStream of(HttpServerRequest request, BooleanSupplier clientHasGone, Context eventLoop) {
        var upload = new RequestBodyStream(request, request::isEnded, eventLoop);
        eventLoop.runOnContext(_ -> {
            if (request.isEnded()) {
                // An HTTP/2 request that was reset counts as ended too.
                upload.queue.add(new End(request.bytesRead() == 0 && !clientHasGone.getAsBoolean()));
            } else {
                upload.subscribe();
            }
        });
        return upload;
    }

    /** Call on the socket's event loop, before it has had a chance to read. */
    public static RequestBodyStream of(NetSocket socket, Context eventLoop) {
        var upload = new RequestBodyStream(socket, () -> false, eventLoop);
        upload.subscribe();
        return upload;
    }

    private void subscribe() {
        source.pause()
                .handler(bytes -> queue.add(new Data(bytes)))
                .endHandler(_ -> queue.add(new End(true)))
                .exceptionHandler(_ -> cutOff())
                .fetch(WINDOW);
    }

    private void askForMore() {
        // An HTTP/2 request throws if it is asked after its end.
        if (!hasEnded.getAsBoolean()) {
            source.fetch(1);
        }
    }

    void cutOff() {
        queue.add(new End(false));
    }

    @Override
    public int read() throws IOException {
        var one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        if (length == 0) {
            return 0;
        }
        while (!ended && position == current.length()) {
            Optional<Buffer> next = fetch();
            ended = next.isEmpty();
            current = next.orElseGet(Buffer::buffer);
            position = 0;
        }
        if (ended) {
            return -1;
        }
        int count = Math.min(length, current.length() - position);
        current.getBytes(position, position + count, target, offset);
        position += count;
        return count;
    }

    /** Blocks for the next chunk; empty at the end. */
    private Optional<Buffer> fetch() throws InterruptedIOException {
        try {
            return switch (queue.take()) {
                case Data(Buffer bytes) -> {
                    eventLoop.runOnContext(_ -> askForMore());
                    yield Optional.of(bytes);
                }
                case End(boolean complete) -> {
                    if (!complete) {
                        cutOff();
                        throw new FirepitException(INVALID_REQUEST, "the upload stopped before its end; send it again");
                    }
                    yield Optional.empty();
                }
            };
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
