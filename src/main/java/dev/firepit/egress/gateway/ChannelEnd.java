package dev.firepit.egress.gateway;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The last handler of a channel that reads only when asked. Relays pull messages from one end while the other can take
 * them, which is all the back-pressure there is.
 */
final class ChannelEnd extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = Logger.getLogger(ChannelEnd.class);

    private final Channel channel;
    private final Deque<Object> inbox = new ArrayDeque<>();
    private final ChannelFutureListener afterWrite = this::noteOutcome;
    private Runnable listener = this::closeIfEnded;
    private ChannelFuture lastWrite;
    private boolean unflushed;
    private boolean ended;
    private boolean failed;
    private boolean closed;

    private ChannelEnd(Channel channel) {
        this.channel = channel;
        lastWrite = channel.newSucceededFuture();
    }

    static ChannelEnd of(Channel channel, ChannelHandler... handlers) {
        var end = new ChannelEnd(channel);
        channel.config().setAutoRead(false);
        channel.pipeline().addLast(handlers).addLast(end);
        return end;
    }

    /** Gives way to a new end, whose messages pass these handlers first, those that are waiting here included. */
    ChannelEnd behind(ChannelHandler... handlers) {
        return behind(_ -> {}, handlers);
    }

    /** {@code prepare} gets the new end before the handlers get any message. */
    ChannelEnd behind(Consumer<ChannelEnd> prepare, ChannelHandler... handlers) {
        ChannelEnd next = of(channel, handlers);
        prepare.accept(next);
        ChannelHandlerContext context = channel.pipeline().context(this);
        listener = () -> {};
        if (context == null || closed) {
            discard();
            next.ended = true;
            return next;
        }
        channel.pipeline().remove(this);
        next.ended = ended;
        next.failed = failed;
        while (!inbox.isEmpty()) {
            context.fireChannelRead(inbox.remove());
        }
        context.fireChannelReadComplete();
        return next;
    }

    Channel channel() {
        return channel;
    }

    /** Runs the step whenever there may be something to do. Until then, the channel closes when its input ends. */
    void listen(Runnable step) {
        listener = step;
    }

    void stopListening() {
        listener = this::closeIfEnded;
    }

    /** The next message; if there is none, the listener hears when there may be. */
    @Nullable
    Object poll() {
        watch();
        return inbox.poll();
    }

    /** Keeps a read under way unless a message is waiting, so that the peer's going is noticed. */
    void watch() {
        if (inbox.isEmpty() && !ended) {
            channel.read();
        }
    }

    void pushBack(Object message) {
        inbox.push(message);
    }

    boolean hasMessages() {
        return !inbox.isEmpty();
    }

    /** Whether the peer has stopped sending. Some of its messages may still be waiting. */
    boolean hasEnded() {
        return ended;
    }

    boolean isDrained() {
        return ended && inbox.isEmpty();
    }

    boolean hasFailed() {
        return failed;
    }

    /** Whether its TLS has ended without a close_notify alert, which alone shows that nothing was cut off. */
    boolean lacksCloseNotify() {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        return tls != null && !tls.sslCloseFuture().isSuccess();
    }

    boolean isWritable() {
        return channel.isWritable();
    }

    void write(Object message) {
        lastWrite = channel.write(message).addListener(afterWrite);
        unflushed = true;
    }

    /**
     * The kernel reports a reset or a timeout once, so if a write has met it, reading on finds only an ordinary end. A
     * broken pipe is no such failure: the peer had finished sending before it closed.
     */
    private void noteOutcome(ChannelFuture write) {
        for (Throwable cause = write.cause(); cause != null; cause = cause.getCause()) {
            boolean fromKernel = cause.getCause() == null
                    && (cause.getClass() == IOException.class || cause instanceof SocketException);
            failed |= fromKernel && !String.valueOf(cause.getMessage()).contains("Broken pipe");
        }
    }

    /** Whether nothing more can be written, ever. */
    boolean isDeaf() {
        return !channel.isActive() || (channel instanceof DuplexChannel socket && socket.isOutputShutdown());
    }

    void flush() {
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
    }

    /**
     * Tells the peer that no more will come, once all that was written has left.
     *
     * @param closeNotify false ends TLS without its alert, so that the peer sees that the stream may have been cut
     */
    void finishOutput(boolean closeNotify) {
        flush();
        lastWrite.addListener(_ -> {
            SslHandler tls = channel.pipeline().get(SslHandler.class);
            var _ = tls != null && closeNotify ? tls.closeOutbound() : ((DuplexChannel) channel).shutdownOutput();
        });
    }

    /** Closes once all that was written has left. */
    void close() {
        discard();
        flush();
        lastWrite.addListener(ChannelFutureListener.CLOSE);
    }

    /** Closes at once, in a way that the peer can't take for the end of the data. */
    void abort() {
        discard();
        abort(channel);
    }

    static void abort(Channel channel) {
        // Or whoever reads this end would take the closing for the end of the data, and pass that on.
        ChannelEnd reader = channel.pipeline().get(ChannelEnd.class);
        if (reader != null) {
            reader.failed = true;
        }
        if (channel instanceof SocketChannel socket && socket.isOpen()) {
            socket.config().setSoLinger(0);
        } else if (channel instanceof Http2StreamChannel stream && isSending(stream)) {
            // Closing would send CANCEL, which Node.js reports as the ordinary end of a body.
            var _ = stream.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.INTERNAL_ERROR));
        }
        // From the first handler, so that neither TLS nor HTTP/2 says goodbye.
        ChannelHandlerContext first = channel.pipeline().firstContext();
        var _ = first != null ? first.close() : channel.close();
    }

    private static boolean isSending(Http2StreamChannel channel) {
        return channel.isActive() && channel.stream().state().localSideOpen();
    }

    private void discard() {
        closed = true;
        listener = () -> {};
        while (!inbox.isEmpty()) {
            ReferenceCountUtil.release(inbox.remove());
        }
    }

    private void closeIfEnded() {
        if (ended) {
            close();
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (closed) {
            ReferenceCountUtil.release(message);
        } else {
            inbox.add(message);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        listener.run();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (channel.isWritable()) {
            listener.run();
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            channelInactive(context);
        } else if (event instanceof SslCloseCompletionEvent closing && closing.isSuccess()) {
            // Later, because the data that came with it is passed on after it; and through the decoders, which may be
            // waiting for just this to end a message.
            context.executor().execute(() -> {
                ChannelHandlerContext tls = channel.pipeline().context(SslHandler.class);
                if (tls != null) {
                    tls.fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
                }
            });
        } else if (event instanceof ChannelOutputShutdownEvent) {
            listener.run();
        }
        ReferenceCountUtil.release(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        ended = true;
        listener.run();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (!isPeersFault(cause)) {
            LOG.warn("a gateway connection failed", cause);
        }
        abort(channel);
    }

    static boolean isPeersFault(Throwable cause) {
        return cause instanceof IOException
                || cause instanceof CodecException
                || cause instanceof Http2Exception
                || cause instanceof Http2FrameStreamException;
    }
}
