package dev.firepit.egress.gateway;

import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.PeriodicJob;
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

/** Reads a guest's datagrams with the address that each was sent to, which Netty's own channel can't give. */
final class UdpListener implements NioTask<DatagramChannel>, Gateway.Holding {
    static final int LONGEST_DATAGRAM = 65_535;

    private static final int MOST_AT_ONCE = 16;

    private final DatagramChannel socket;
    private final Consumer<DatagramPacket> receiver;

    private UdpListener(DatagramChannel socket, Consumer<DatagramPacket> receiver) {
        this.socket = socket;
        this.receiver = receiver;
    }

    /** The receiver must retain what it keeps. */
    static void open(Gateway gateway, DatagramChannel socket, Consumer<DatagramPacket> receiver) {
        var door = new UdpListener(socket, receiver);
        try {
            socket.configureBlocking(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ((NioEventLoop) gateway.loop()).register(socket, SelectionKey.OP_READ, door);
        gateway.hold(door);
    }

    @Override
    public void channelReady(DatagramChannel ready, SelectionKey key) throws IOException {
        for (int i = 0; i < MOST_AT_ONCE; i++) {
            Optional<InetSocketAddress> destination = NetNamespace.nextDestination(socket);
            if (destination.isEmpty()) {
                return;
            }
            ByteBuf content = ByteBufAllocator.DEFAULT.directBuffer(LONGEST_DATAGRAM);
            try {
                ByteBuffer room = content.nioBuffer(0, LONGEST_DATAGRAM);
                if (socket.receive(room) instanceof InetSocketAddress sender) {
                    receiver.accept(
                            new DatagramPacket(content.writerIndex(room.position()), destination.get(), sender));
                }
            } finally {
                content.release();
            }
        }
    }

    @Override
    public void channelUnregistered(DatagramChannel closed, @Nullable Throwable cause) {
        if (cause instanceof Exception failure) {
            PeriodicJob.report("relaying UDP", new IllegalStateException(failure));
        }
    }

    @Override
    public void reconsider() {
        // Each flow behind it does so itself.
    }

    @Override
    public void drop() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
