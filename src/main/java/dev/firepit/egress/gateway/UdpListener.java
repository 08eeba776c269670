package dev.firepit.egress.gateway;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.host.NetNamespace;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.nio.NioEventLoop;
import io.netty.channel.nio.NioTask;
import io.netty.channel.socket.DatagramPacket;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads a guest's datagrams together with their original destination, which Netty's own channel doesn't report. */
final class UdpListener implements NioTask<DatagramChannel>, Gateway.OpenResource {
    static final int MAX_DATAGRAM_BYTES = 65_535;

    private static final int MAX_READS_PER_WAKEUP = 16;

    private final DatagramChannel socket;
    private final Consumer<DatagramPacket> receiver;

    private UdpListener(DatagramChannel socket, Consumer<DatagramPacket> receiver) {
        this.socket = socket;
        this.receiver = receiver;
    }

    /**
     * Starts to read. Each packet is released when the receiver returns, so the receiver must retain one that it keeps.
     */
    static void open(Gateway gateway, DatagramChannel socket, Consumer<DatagramPacket> receiver) {
        var listener = new UdpListener(socket, receiver);
        try {
            socket.configureBlocking(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ((NioEventLoop) gateway.loop()).register(socket, SelectionKey.OP_READ, listener);
        gateway.track(listener);
    }

    @Override
    public void channelReady(DatagramChannel ready, SelectionKey key) throws IOException {
        for (int i = 0; i < MAX_READS_PER_WAKEUP; i++) {
            Optional<InetSocketAddress> destination = NetNamespace.nextDestination(socket);
            if (destination.isEmpty()) {
                return;
            }
            ByteBuf content = ByteBufAllocator.DEFAULT.directBuffer(MAX_DATAGRAM_BYTES);
            try {
                ByteBuffer buffer = content.nioBuffer(0, MAX_DATAGRAM_BYTES);
                if (socket.receive(buffer) instanceof InetSocketAddress sender) {
                    receiver.accept(
                            new DatagramPacket(content.writerIndex(buffer.position()), destination.get(), sender));
                }
            } finally {
                content.release();
            }
        }
    }

    @Override
    public void channelUnregistered(DatagramChannel closed, @Nullable Throwable cause) {
        if (cause instanceof Exception failure) {
            PeriodicJob.logFailure("relaying UDP", new IllegalStateException(failure));
        }
    }

    @Override
    public void onPolicyChange() {
        // Each UDP session has a flow of its own, which handles the change.
    }

    @Override
    public void onGatewayClose() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
