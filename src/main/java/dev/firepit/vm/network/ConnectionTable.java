package dev.firepit.vm.network;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The files in which a guest's kernel lists its connections. The guest is hostile, so odd lines are skipped. */
public enum ConnectionTable {
    IPV4("/proc/net/tcp"),
    /** Programs such as Java reach IPv4 addresses through IPv6 sockets. */
    IPV6("/proc/net/tcp6"),
    /** Lists the connections of containers behind the guest's NAT. It is missing until the guest loads its module. */
    CONNTRACK("/proc/net/nf_conntrack");

    private static final String HEX_ADDRESS = "(?:0{16}FFFF0{4})?(\\p{XDigit}{8}):(\\p{XDigit}{4})";

    /** ESTABLISHED, FIN_WAIT1, FIN_WAIT2 and CLOSE_WAIT: the states in which a program can still hold a connection. */
    private static final Pattern SOCKET = Pattern.compile(" *\\d+: " + HEX_ADDRESS + " " + HEX_ADDRESS + " 0[1458] ");

    /** The second tuple is that of the replies, which shows the address and port after NAT. */
    private static final Pattern TRACKED = Pattern.compile("ipv4 +2 tcp +6 \\d+ (?:ESTABLISHED|FIN_WAIT|CLOSE_WAIT) "
            + "src=\\S+ dst=\\S+ sport=\\d+ dport=\\d+ (?:packets=\\d+ bytes=\\d+ )?"
            + "src=([\\d.]{7,15}) dst=([\\d.]{7,15}) sport=(\\d{1,5}) dport=(\\d{1,5}) ");

    /** A socket in the state LISTEN, on every address or on the loopback's, of IPv4 or IPv6. */
    private static final Pattern LISTENER = Pattern.compile(
            " *\\d+: (?:(?:0{16}FFFF0{4})?(?:0{8}|0100007F)|0{24}0[01]0{6}):(?!0000)(\\p{XDigit}{4}) 0+:0000 0A ");

    private final String path;

    ConnectionTable(String path) {
        this.path = path;
    }

    public String path() {
        return path;
    }

    /** The connections in the file's text that go out by {@code eth0}. */
    public Stream<GuestConnection> parse(String text) {
        return text.lines().flatMap(line -> (this == CONNTRACK ? tracked(line) : socket(line)).stream());
    }

    /** The ports in the text of {@link #IPV4} or {@link #IPV6} that accept a connection to the loopback address. */
    public static Stream<Integer> loopbackListeners(String text) {
        return text.lines()
                .map(LISTENER::matcher)
                .filter(Matcher::lookingAt)
                .map(fields -> Integer.parseInt(fields.group(1), 16));
    }

    private static Optional<GuestConnection> socket(String line) {
        Matcher fields = SOCKET.matcher(line);
        if (!fields.lookingAt()) {
            return Optional.empty();
        }
        return outbound(
                dotted(fields.group(1)),
                Integer.parseInt(fields.group(2), 16),
                dotted(fields.group(3)),
                Integer.parseInt(fields.group(4), 16));
    }

    private static Optional<GuestConnection> tracked(String line) {
        Matcher fields = TRACKED.matcher(line);
        if (!fields.lookingAt()) {
            return Optional.empty();
        }
        return outbound(
                fields.group(2), Integer.parseInt(fields.group(4)), fields.group(1), Integer.parseInt(fields.group(3)));
    }

    /** The kernel prints an address as a little-endian number. */
    private static String dotted(String hex) {
        int bits = Integer.parseUnsignedInt(hex, 16);
        return (bits & 255) + "." + (bits >> 8 & 255) + "." + (bits >> 16 & 255) + "." + (bits >>> 24);
    }

    private static Optional<GuestConnection> outbound(String address, int port, String peer, int peerPort) {
        String guest = Nic.USER.guestAddress();
        if (!address.equals(guest) || peer.equals(guest) || port > 0xffff) {
            return Optional.empty();
        }
        try {
            return Optional.of(new GuestConnection(port, new InetSocketAddress(InetAddress.ofLiteral(peer), peerPort)));
        } catch (IllegalArgumentException noAddress) {
            return Optional.empty();
        }
    }
}
