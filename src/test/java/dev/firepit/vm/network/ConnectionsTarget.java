package dev.firepit.vm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Stream;

/** Fuzzes the parser of the tables in which a guest's kernel lists its connections. */
public final class ConnectionsTarget implements FuzzTarget {
    private static final List<String> LINES = List.of(
            "   1: 020012C6:%04X 0A7100CB:%04X 01 00000000:00000000 00:00000000 00000000  1000\n",
            "   0: 0000000000000000FFFF0000020012C6:%04X 0000000000000000FFFF00000A7100CB:%04X 05 0:0\n",
            "ipv4     2 tcp      6 431999 ESTABLISHED src=172.17.0.2 dst=203.0.113.10 sport=9 dport=%2$d"
                    + " src=203.0.113.10 dst=198.18.0.2 sport=%2$d dport=%1$d [ASSURED] mark=0\n");

    /** A listener, a connection on the loopback, and one in TIME_WAIT. */
    private static final String OTHERS = """
               0: 00000000:0050 00000000:0000 0A 00000000:00000000
               2: 0100007F:0050 0100007F:9000 01 00000000:00000000
               3: 020012C6:9001 0A7100CB:0050 06 00000000:00000000
            """;

    @Override
    public Sample sample(SeededRandom random) {
        int port = random.below(1 << 16);
        int peerPort = random.below(1 << 16);
        String text = OTHERS + LINES.get(random.below(LINES.size())).formatted(port, peerPort);
        var peer = new InetSocketAddress(InetAddress.ofLiteral("203.0.113.10"), peerPort);
        return new Sample(text.getBytes(ISO_8859_1), List.of(new GuestConnection(port, peer)));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        String text = new String(in.readAllBytes(), ISO_8859_1);
        List<GuestConnection> found = Stream.of(ConnectionTable.IPV4, ConnectionTable.CONNTRACK)
                .flatMap(table -> table.parse(text))
                .toList();
        assertThat(found)
                .allMatch(connection ->
                        connection.port() <= 0xffff && connection.peer().getAddress() instanceof Inet4Address);
        assertThat(ConnectionTable.loopbackListeners(text)).allMatch(port -> port > 0 && port <= 0xffff);
        return found;
    }

    @Override
    public List<String> dictionary() {
        return List.of("020012C6:", "198.18.0.2", " 01 ", "FFFF", "99999", " sport=", "\n");
    }
}
