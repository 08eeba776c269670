package dev.firepit.egress.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import java.time.Duration;

/** On every socket: charges what is read to the sandbox, and delays reads while that is in debt. */
final class BandwidthThrottle extends ChannelDuplexHandler {
    private final Gateway gateway;
    private boolean delayed;

    BandwidthThrottle(Gateway gateway) {
        this.gateway = gateway;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        // After a freeze of the whole host, this may come before any flow is judged again.
        if (gateway.judge().isFenced()) {
            ((ByteBuf) message).release();
            ChannelEnd.abort(context.channel());
            return;
        }
        gateway.charge(((ByteBuf) message).readableBytes());
        context.fireChannelRead(message);
    }

    @Override
    public void read(ChannelHandlerContext context) {
        if (delayed) {
            return;
        }
        long debt = gateway.nanosInDebt();
        if (debt == 0) {
            context.read();
            return;
        }
        delayed = true;
        var _ = gateway.after(Duration.ofNanos(debt), () -> {
            delayed = false;
            context.read();
        });
    }
}
