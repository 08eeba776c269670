package dev.firepit.vm.network;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.NetNamespace;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;

/**
 * The sockets at which all of a guest's TCP, UDP and DNS arrive. They are open before its VM starts, so its traffic
 * queues until the gateway reads it.
 */
public record GatewaySockets(ServerSocketChannel tcp, DatagramChannel udp, DatagramChannel dns)
        implements AutoCloseable {
    public static final int DNS_PORT = 53;
    static final int PORT = 7482;

    private static final int BACKLOG = 256;

    static GatewaySockets open(NetNamespace namespace) throws IOException {
        var gateway = InetAddress.ofLiteral(Nic.USER.hostAddress());
        var opened = new ArrayList<Closeable>();
        try {
            var tcp = namespace.listenTransparently(new InetSocketAddress(gateway, PORT), BACKLOG);
            opened.add(tcp);
            var udp = namespace.bindTransparently(new InetSocketAddress(gateway, PORT));
            opened.add(udp);
            return new GatewaySockets(tcp, udp, namespace.bindTransparently(new InetSocketAddress(gateway, DNS_PORT)));
        } catch (IOException e) {
            close(opened);
            throw e;
        }
    }

    @Override
    public void close() {
        close(List.of(tcp, udp, dns));
    }

    private static void close(List<Closeable> sockets) {
        try {
            for (Closeable socket : sockets) {
                socket.close();
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("close a VM's network", e);
        }
    }
}
