package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A bridge in the lab's namespace, with sixteen documentation addresses. The first is the tests' own. */
final class LabSwitch implements AutoCloseable {
    private static final int SIZE = 16;
    private static final String MASK = "/28";
    private static final AtomicInteger SWITCH_COUNT = new AtomicInteger();

    private final int first = SWITCH_COUNT.getAndIncrement() % SIZE * SIZE;
    private final String bridge = "fleet" + first;

    LabSwitch() {
        ClosedNetwork.require();
        // Set a MAC address, or the bridge would change its address whenever a port is added or removed.
        ip("link", "add", bridge, "address", "06:00:c6:33:64:%02x".formatted(first), "type", "bridge");
        ip("address", "add", address(1) + MASK, "dev", bridge);
        ip("address", "add", servicesAddress() + MASK, "dev", bridge);
        ip("link", "set", bridge, "up");
    }

    private String address(int number) {
        return "198.51.100." + (first + number);
    }

    String clientsAddress() {
        return address(1);
    }

    /**
     * The address of PostgreSQL and S3. It differs from the clients', so that a machine can be cut off from just one.
     */
    String servicesAddress() {
        return address(2);
    }

    String range() {
        return address(0) + MASK;
    }

    /** Connects a new machine, whose only other route leads to the {@link Internet}. */
    LabMachine plugIn(int number) {
        var machine = new LabMachine(address(3 + number), bridge + "-" + number);
        ip("link", "add", machine.switchLink(), "type", "veth", "peer", "name", "eth0", "netns", "" + machine.pid());
        ip("link", "set", machine.switchLink(), "master", bridge, "up");
        machine.run("ip", "link", "set", "lo", "up");
        machine.run("ip", "address", "add", machine.address() + MASK, "dev", "eth0");
        machine.run("ip", "link", "set", "eth0", "up");
        machine.run("ip", "route", "add", "203.0.113.0/24", "via", clientsAddress());
        return machine;
    }

    void connectTo(Internet internet) {
        internet.routeTo(range());
        forwardFrom(bridge);
    }

    static void forwardFrom(String link) {
        try {
            Files.writeString(Path.of("/proc/sys/net/ipv4/conf", link, "forwarding"), "1");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void ip(String... arguments) {
        CommandResult.of(Stream.concat(Stream.of("ip"), Stream.of(arguments)).toArray(String[]::new))
                .succeeded();
    }

    @Override
    public void close() {
        ip("link", "delete", bridge);
    }
}
