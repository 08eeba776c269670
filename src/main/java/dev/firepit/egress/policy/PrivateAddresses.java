package dev.firepit.egress.policy;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.HostPattern.Range;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Tells which addresses aren't on the public internet: reserved ranges and the host's own addresses. The three
 * documentation ranges count as public.
 */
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

    private static final Duration CACHE_DURATION = Duration.ofSeconds(1);

    private record HostAddresses(Set<HostName> addresses, long readAt) {}

    private volatile HostAddresses hostAddresses =
            new HostAddresses(Set.of(), System.nanoTime() - CACHE_DURATION.toNanos());

    boolean contains(HostName address) {
        int bits = address.bits();
        try {
            return RANGES.stream().anyMatch(range -> range.contains(bits))
                    || hostAddresses().contains(address);
        } catch (SocketException e) {
            // The address might be the host's own, so fail closed.
            return true;
        }
    }

    private Set<HostName> hostAddresses() throws SocketException {
        if (System.nanoTime() - hostAddresses.readAt >= CACHE_DURATION.toNanos()) {
            Set<HostName> addresses = NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .map(HostName::of)
                    .collect(Collectors.toSet());
            hostAddresses = new HostAddresses(addresses, System.nanoTime());
        }
        return hostAddresses.addresses;
    }
}
