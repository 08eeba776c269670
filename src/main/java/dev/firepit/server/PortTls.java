package dev.firepit.server;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.rule.Host;
import dev.firepit.secret.Authority;
import dev.firepit.secret.Leaves;
import dev.firepit.web.Connections;
import dev.firepit.web.Domain;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.SingleThreadEventLoop;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.EventExecutor;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxInternal;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * Lets the server's one port speak TLS as well as plain HTTP, by the first byte of each connection. Vert.x offers only
 * one or the other, so this goes in front of it on the listening channel.
 */
final class PortTls {
    private static final int HANDSHAKE = 22;
    private static final int HANDSHAKE_SECONDS = 60;

    private final Optional<PemFiles> files;
    private final Authority authority;
    private final Domain domain;
    private final Connections connections;
    private @Nullable SSLContext own;

    PortTls(Optional<PemFiles> files, Authority authority, Domain domain, Connections connections) {
        this.connections = connections;
        this.files = files;
        this.authority = authority;
        this.domain = domain;
    }

    void install(Vertx vertx) {
        int listeners = 0;
        for (EventExecutor acceptor : ((VertxInternal) vertx).getAcceptorEventLoopGroup()) {
            listeners += acceptor.submit(() -> installOn((SingleThreadEventLoop) acceptor))
                    .syncUninterruptibly()
                    .getNow();
        }
        if (listeners == 0) {
            throw new IllegalStateException("Vert.x has no listening channel to put TLS on");
        }
    }

    private int installOn(SingleThreadEventLoop acceptor) {
        var listeners = new ArrayList<Channel>();
        acceptor.registeredChannelsIterator().forEachRemaining(listeners::add);
        for (Channel listener : listeners) {
            listener.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object accepted) {
                    ((Channel) accepted).pipeline().addFirst(new FirstByte());
                    context.fireChannelRead(accepted);
                }
            });
        }
        return listeners.size();
    }

    private final class FirstByte extends ByteToMessageDecoder {
        @Override
        public void channelActive(ChannelHandlerContext context) {
            context.fireChannelActive();
            connections.accept(context.channel());
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
            if (in.getByte(in.readerIndex()) != HANDSHAKE) {
                context.pipeline().remove(this);
                return;
            }
            InetAddress local = ((InetSocketAddress) context.channel().localAddress()).getAddress();
            // The peer's name is the one thing that reaches a key manager from here.
            String fallback = local instanceof Inet4Address ? local.getHostAddress() : "localhost";
            SSLEngine engine =
                    files.map(PemFiles::context).orElseGet(PortTls.this::own).createSSLEngine(fallback, 0);
            engine.setUseClientMode(false);
            engine.setHandshakeApplicationProtocolSelector((_, offered) -> Stream.of("h2", "http/1.1")
                    .filter(offered::contains)
                    .findFirst()
                    .orElse(""));
            var tls = new SslHandler(engine);
            tls.setHandshakeTimeout(HANDSHAKE_SECONDS, SECONDS);
            context.pipeline().replace(this, "tls", tls);
        }
    }

    private synchronized SSLContext own() {
        if (own == null) {
            own = Leaves.context(authority, this::hostToShow);
        }
        return own;
    }

    /** Only the server's own names: its clients trust the CA for every other site too. */
    private String hostToShow(SSLEngine engine) {
        return ((ExtendedSSLSession) engine.getHandshakeSession())
                .getRequestedServerNames().stream()
                        .flatMap(name -> Host.parse(new String(name.getEncoded(), US_ASCII)).stream())
                        .filter(host -> domain.covers(host) || host.text().equals("localhost"))
                        .map(Host::text)
                        .findFirst()
                        .orElse(engine.getPeerHost());
    }
}
