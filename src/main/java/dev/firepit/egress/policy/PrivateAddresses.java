package dev.firepit.egress.policy;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern.Range;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Tells which addresses aren't the public internet's. The three documentation ranges count as public. */
final class PrivateAddresses {
    private static final List<Range> RANGES = List.of(
            Range.of("0.0.0.0", 8),
            Range.of("10.0.0.0", 8),
            Range.of("100.64.0.0", 10),
            Range.of("127.0.0.0", 8),
            // Azure's host agent, whose address looks public.
            Range.of("168.63.129.16", 32),
            Range.of("169.254.0.0", 16),
            Range.of("172.16.0.0", 12),
            Range.of("192.0.0.0", 24),
            Range.of("192.168.0.0", 16),
            Range.of("198.18.0.0", 15),
            Range.of("224.0.0.0", 3));

    private static final Duration FRESH_FOR = Duration.ofSeconds(1);

    private record Own(Set<HostName> addresses, long readAt) {}

    private volatile Own own = new Own(Set.of(), System.nanoTime() - FRESH_FOR.toNanos());

    boolean contains(HostName address) {
        int bits = address.bits();
        try {
            return RANGES.stream().anyMatch(range -> range.contains(bits)) || own().contains(address);
        } catch (SocketException e) {
            // It can't be shown to be someone else's.
            return true;
        }
    }

    private Set<HostName> own() throws SocketException {
        if (System.nanoTime() - own.readAt >= FRESH_FOR.toNanos()) {
            Set<HostName> addresses = NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .map(HostName::of)
                    .collect(Collectors.toSet());
            own = new Own(addresses, System.nanoTime());
        }
        return own.addresses;
    }
}
