package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.HostFiles;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.ByteArrayOutputStream;

/** A request's body that the gateway reads to its end before it sends or answers the request. */
final class WholeBody {
    private final HttpRequestLoop requestLoop;
    private final BodyBudget budget;
    private final Flow flow;
    private final ByteArrayOutputStream arriving = new ByteArrayOutputStream();

    WholeBody(HttpRequestLoop requestLoop, ChannelEnd guest, HttpRequest request, BodyBudget budget, Flow flow)
            throws LocalReply {
        this.requestLoop = requestLoop;
        this.budget = budget;
        this.flow = flow;
        if (HttpUtil.getContentLength(request, 0L) > BodyBudget.MAX_BYTES) {
            throw tooLarge();
        }
        if (HttpUtil.is100ContinueExpected(request)) {
            HttpUtil.set100ContinueExpected(request, false);
            guest.write(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
        }
    }

    /** Takes what has arrived, and returns whether that was all. */
    boolean read() throws LocalReply, DeniedException {
        HttpContent content;
        while ((content = requestLoop.nextContent()) != null) {
            byte[] bytes = ByteBufUtil.getBytes(content.content());
            content.release();
            if (content.decoderResult().isFailure()) {
                throw DeniedException.ambiguous("the request's chunks are malformed");
            }
            if (arriving.size() + bytes.length > BodyBudget.MAX_BYTES) {
                throw tooLarge();
            }
            if (!budget.tryHold(flow, bytes.length)) {
                throw LocalReply.error(
                        HttpResponseStatus.TOO_MANY_REQUESTS,
                        "over_limit",
                        "the sandbox already has %d MiB of bodies waiting to be signed".formatted(BodyBudget.MAX_MIB));
            }
            arriving.writeBytes(bytes);
        }
        return requestLoop.isRequestComplete();
    }

    private static LocalReply tooLarge() {
        return LocalReply.error(
                HttpResponseStatus.REQUEST_ENTITY_TOO_LARGE,
                "too_large",
                "the gateway must read this body whole, and reads %d MiB at most".formatted(BodyBudget.MAX_MIB));
    }

    String text() {
        return arriving.toString(ISO_8859_1);
    }

    String sha256() {
        return HostFiles.sha256(arriving.toByteArray());
    }

    LastHttpContent toContent() {
        return new DefaultLastHttpContent(Unpooled.wrappedBuffer(arriving.toByteArray()));
    }
}
