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
 * One end of a relay: the last handler of a channel, which queues incoming messages and reads only on demand. A relay
 * polls one end only while the other end is writable, and that is the gateway's only back-pressure.
 */
final class ChannelEnd extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = Logger.getLogger(ChannelEnd.class);

    private final Channel channel;
    private final Deque<Object> inbox = new ArrayDeque<>();
    private final ChannelFutureListener afterWrite = this::recordWriteFailure;
    private Runnable listener = this::closeIfInputEnded;
    private ChannelFuture lastWrite;
    private boolean unflushed;
    private boolean inputEnded;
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

    /**
     * Replaces this end with a new one that sits behind these handlers. Messages that are already queued here pass
     * through the handlers too. This end must not be used afterwards.
     */
    ChannelEnd withHandlers(ChannelHandler... handlers) {
        return withHandlers(_ -> {}, handlers);
    }

    /**
     * Like {@link #withHandlers(ChannelHandler...)}, but calls {@code prepare} with the new end before the handlers
     * receive any message.
     */
    ChannelEnd withHandlers(Consumer<ChannelEnd> prepare, ChannelHandler... handlers) {
        ChannelEnd next = of(channel, handlers);
        prepare.accept(next);
        ChannelHandlerContext context = channel.pipeline().context(this);
        listener = () -> {};
        if (context == null || closed) {
            discard();
            next.inputEnded = true;
            return next;
        }
        channel.pipeline().remove(this);
        next.inputEnded = inputEnded;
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

    /**
     * Sets the callback that runs when messages arrive, the channel becomes writable, or either direction closes.
     * Without a listener, the channel closes when its input ends.
     */
    void setListener(Runnable callback) {
        listener = callback;
    }

    void clearListener() {
        listener = this::closeIfInputEnded;
    }

    /**
     * Returns the next message, or null if none is queued. In that case it starts a read, and the listener runs when
     * that completes.
     */
    @Nullable
    Object poll() {
        requestRead();
        return inbox.poll();
    }

    /** Starts a read unless a message is already queued. Without a pending read, a disconnect would go unnoticed. */
    void requestRead() {
        if (inbox.isEmpty() && !inputEnded) {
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
    boolean hasInputEnded() {
        return inputEnded;
    }

    /** Whether the peer has stopped sending and all of its messages have been polled. */
    boolean isDrained() {
        return inputEnded && inbox.isEmpty();
    }

    /** Whether the connection was reset or aborted, so that its data may be incomplete. */
    boolean hasFailed() {
        return failed;
    }

    /**
     * Whether this is a TLS connection that has received no close_notify alert. Only that alert proves that the stream
     * wasn't truncated.
     */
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
     * The kernel reports a reset or a timeout only once, so if a write got that error, later reads see an ordinary end
     * of stream. A broken pipe doesn't count as a failure, because the peer had finished sending before it closed.
     */
    private void recordWriteFailure(ChannelFuture write) {
        for (Throwable cause = write.cause(); cause != null; cause = cause.getCause()) {
            boolean fromKernel = cause.getCause() == null
                    && (cause.getClass() == IOException.class || cause instanceof SocketException);
            failed |= fromKernel && !String.valueOf(cause.getMessage()).contains("Broken pipe");
        }
    }

    /** Whether the channel is closed or its output is shut down. */
    boolean isOutputClosed() {
        return !channel.isActive() || (channel instanceof DuplexChannel socket && socket.isOutputShutdown());
    }

    void flush() {
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
    }

    /**
     * Half-closes the connection once all pending writes have been sent.
     *
     * @param closeNotify false omits TLS's close_notify alert, so that the peer sees that the stream may be truncated
     */
    void shutdownOutput(boolean closeNotify) {
        flush();
        lastWrite.addListener(_ -> {
            SslHandler tls = channel.pipeline().get(SslHandler.class);
            var _ = tls != null && closeNotify ? tls.closeOutbound() : ((DuplexChannel) channel).shutdownOutput();
        });
    }

    /** Closes the channel once all pending writes have been sent. */
    void close() {
        discard();
        flush();
        lastWrite.addListener(ChannelFutureListener.CLOSE);
    }

    /** Closes at once with a reset, so that the peer can't mistake it for the end of the data. */
    void abort() {
        discard();
        abort(channel);
    }

    static void abort(Channel channel) {
        // Otherwise the relay that reads this end would take the close for the end of the data, and pass that on.
        ChannelEnd end = channel.pipeline().get(ChannelEnd.class);
        if (end != null) {
            end.failed = true;
        }
        if (channel instanceof SocketChannel socket && socket.isOpen()) {
            socket.config().setSoLinger(0);
        } else if (channel instanceof Http2StreamChannel stream && isSending(stream)) {
            // Closing would send CANCEL, which Node.js reports as the ordinary end of a body.
            var _ = stream.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.INTERNAL_ERROR));
        }
        // Close from the first handler, so that neither TLS's close_notify nor HTTP/2's GOAWAY is sent.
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

    private void closeIfInputEnded() {
        if (inputEnded) {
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
            // Treat close_notify as the end of input. Do so later, because data that arrived with the alert is
            // delivered after this event. Send it through the decoders, which may need it to complete a message.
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
        inputEnded = true;
        listener.run();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (!isCausedByPeer(cause)) {
            LOG.warn("a gateway connection failed", cause);
        }
        abort(channel);
    }

    static boolean isCausedByPeer(Throwable cause) {
        return cause instanceof IOException
                || cause instanceof CodecException
                || cause instanceof Http2Exception
                || cause instanceof Http2FrameStreamException;
    }
}
