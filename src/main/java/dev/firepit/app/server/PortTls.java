package dev.firepit.app.server;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firepit.base.rule.HostName;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.egress.secret.LeafCertificates;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.http.peer.PeerTls;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.quarkus.runtime.Application;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * Lets the server's one port accept both TLS and plain HTTP, which it tells apart by the first byte of each connection.
 * Vert.x offers only one or the other, so this handler goes in front of it on the listening channel.
 */
final class PortTls {
    private static final int TLS_HANDSHAKE_RECORD = 22;
    private static final int HANDSHAKE_SECONDS = 60;
    private static final int MAX_HELLO_BYTES = 64 * 1024;

    private final Optional<PemFiles> files;
    private final Optional<PeerTls> peers;
    private final CertificateAuthority authority;
    private final SandboxDomain domain;
    private final ConnectionLimiter connections;
    private @Nullable SSLContext internalContext;

    PortTls(
            Optional<PemFiles> files,
            Optional<PeerTls> peers,
            CertificateAuthority authority,
            SandboxDomain domain,
            ConnectionLimiter connections) {
        this.peers = peers;
        this.connections = connections;
        this.files = files;
        this.authority = authority;
        this.domain = domain;
    }

    void install(List<Channel> listeners) {
        if (listeners.isEmpty()) {
            throw new IllegalStateException("Vert.x has no listening channel to put TLS on");
        }
        Application server = Application.currentApplication();
        for (Channel listener : listeners) {
            listener.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object accepted) {
                    var channel = (Channel) accepted;
                    if (!server.isStarted()) {
                        // Vert.x drops its workers before it closes the port, and would log a stack trace for this.
                        channel.unsafe().closeForcibly();
                        return;
                    }
                    channel.pipeline().addFirst(new TlsDetector());
                    context.fireChannelRead(accepted);
                }
            });
        }
    }

    private final class TlsDetector extends ByteToMessageDecoder {
        @Override
        public void channelActive(ChannelHandlerContext context) {
            context.fireChannelActive();
            connections.accept(context.channel());
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
            if (in.getByte(in.readerIndex()) != TLS_HANDSHAKE_RECORD) {
                context.pipeline().remove(this);
            } else if (peers.isPresent()) {
                context.pipeline().replace(this, "name", new PeerDetector(peers.get()));
            } else {
                enableTls(context, forClient(context.channel()));
            }
        }
    }

    /** In a fleet, the server name (SNI) in a handshake tells whether it comes from another host or from a client. */
    private final class PeerDetector extends AbstractSniHandler<Boolean> {
        private final PeerTls peer;

        PeerDetector(PeerTls peer) {
            super(MAX_HELLO_BYTES, SECONDS.toMillis(HANDSHAKE_SECONDS));
            this.peer = peer;
        }

        @Override
        protected Future<Boolean> lookup(ChannelHandlerContext context, @Nullable String name) {
            return context.executor().newSucceededFuture(Certificates.PEER_NAME.equals(name));
        }

        @Override
        protected void onLookupComplete(ChannelHandlerContext context, @Nullable String name, Future<Boolean> isPeer) {
            if (isPeer.getNow()) {
                enableTls(context, peer.accepting());
                ConnectionLimiter.markPeer(context.channel());
            } else {
                enableTls(context, forClient(context.channel()));
            }
        }
    }

    private SSLEngine forClient(Channel channel) {
        InetAddress local = ((InetSocketAddress) channel.localAddress()).getAddress();
        // The engine's peer host is the only value that can be passed from here to a key manager.
        String fallback = local instanceof Inet4Address ? local.getHostAddress() : "localhost";
        SSLEngine engine =
                files.map(PemFiles::context).orElseGet(this::internalContext).createSSLEngine(fallback, 0);
        engine.setUseClientMode(false);
        engine.setHandshakeApplicationProtocolSelector((_, offered) -> Stream.of("h2", "http/1.1")
                .filter(offered::contains)
                .findFirst()
                .orElse(""));
        return engine;
    }

    /** Replaces the handler that has read the connection so far with a TLS handler. */
    private static void enableTls(ChannelHandlerContext context, SSLEngine engine) {
        var tls = new SslHandler(engine);
        tls.setHandshakeTimeout(HANDSHAKE_SECONDS, SECONDS);
        context.pipeline().replace(context.handler(), "tls", tls);
    }

    private synchronized SSLContext internalContext() {
        if (internalContext == null) {
            internalContext = LeafCertificates.serverContext(authority, this::certificateHost);
        }
        return internalContext;
    }

    /** Picks only among the server's own names, because its clients trust the CA for every other site too. */
    private String certificateHost(SSLEngine engine) {
        return ((ExtendedSSLSession) engine.getHandshakeSession())
                .getRequestedServerNames().stream()
                        .flatMap(name -> HostName.parse(new String(name.getEncoded(), US_ASCII)).stream())
                        .filter(host -> domain.covers(host) || host.text().equals("localhost"))
                        .map(HostName::text)
                        .findFirst()
                        .orElse(engine.getPeerHost());
    }
}
