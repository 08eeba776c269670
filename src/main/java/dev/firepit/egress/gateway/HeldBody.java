package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.ByteArrayOutputStream;

/**
 * The part of a held request's body that the gateway has read. It is a copy, because a guest could make each of Netty's
 * pieces pin a much larger buffer.
 */
final class HeldBody {
    private static final int SHOWN_BYTES = 8 * 1024;

    /** More is read than is shown, since only a read that reaches the end of the input notices that the client left. */
    private static final int MAX_BYTES = 256 * 1024;

    private final ChannelEnd guest;
    private final boolean exists;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private boolean complete;

    HeldBody(ChannelEnd guest, boolean exists) {
        this.guest = guest;
        this.exists = exists;
        complete = !exists;
    }

    /** Takes what has arrived, up to the limit. */
    void read() throws DeniedException {
        while (!complete && bytes.size() < MAX_BYTES && guest.poll() instanceof HttpContent content) {
            bytes.writeBytes(ByteBufUtil.getBytes(content.content()));
            complete = content instanceof LastHttpContent;
            content.release();
            if (content.decoderResult().isFailure()) {
                throw DeniedException.ambiguous("the request's chunks are malformed");
            }
        }
        if (complete) {
            guest.requestRead();
        }
    }

    /** Whether reading more would add nothing to what is shown. */
    boolean isReadyToShow() {
        return complete || bytes.size() > SHOWN_BYTES;
    }

    String shownText() {
        return new String(bytes.toByteArray(), 0, Math.min(bytes.size(), SHOWN_BYTES), UTF_8);
    }

    boolean isShownWhole() {
        return complete && bytes.size() <= SHOWN_BYTES;
    }

    /** Returns what was read to the guest's end, so that the request can be handled as if it had just arrived. */
    void pushBack() {
        if (exists && (complete || bytes.size() > 0)) {
            ByteBuf content = Unpooled.wrappedBuffer(bytes.toByteArray());
            guest.pushBack(complete ? new DefaultLastHttpContent(content) : new DefaultHttpContent(content));
        }
    }
}
