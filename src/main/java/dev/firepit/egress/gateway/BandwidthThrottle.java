package dev.firepit.egress.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import java.time.Duration;

/**
 * Enforces a sandbox's bandwidth limit on a TCP socket. It charges each byte that is read to the sandbox, and delays
 * the next read while the sandbox is over its limit.
 */
final class BandwidthThrottle extends ChannelDuplexHandler {
    private final Gateway gateway;
    private boolean readScheduled;

    BandwidthThrottle(Gateway gateway) {
        this.gateway = gateway;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        // If the whole host was frozen past its lease, data can arrive before the open flows are evaluated again.
        if (gateway.evaluator().isFenced()) {
            ((ByteBuf) message).release();
            ChannelEnd.abort(context.channel());
            return;
        }
        gateway.chargeBandwidth(((ByteBuf) message).readableBytes());
        context.fireChannelRead(message);
    }

    @Override
    public void read(ChannelHandlerContext context) {
        if (readScheduled) {
            return;
        }
        long delayNanos = gateway.throttleDelayNanos();
        if (delayNanos == 0) {
            context.read();
            return;
        }
        readScheduled = true;
        var _ = gateway.schedule(Duration.ofNanos(delayNanos), () -> {
            readScheduled = false;
            context.read();
        });
    }
}
