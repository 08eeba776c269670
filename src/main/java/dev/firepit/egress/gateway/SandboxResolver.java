package dev.firepit.egress.gateway;

import dev.firepit.base.concurrent.TokenBucket;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;

/**
 * Limits and counts one sandbox's DNS lookups, whether they come from its own queries or from hosts in its requests.
 */
final class SandboxResolver {
    private static final Duration BURST = Duration.ofSeconds(5);
    private static final int MAX_RECENT_NAMES = 256;

    private final UpstreamResolver resolver;
    private final EventLoop loop;
    private final int perSecond;
    private final TokenBucket rate;
    private final LinkedHashSet<String> recentNames = new LinkedHashSet<>();
    private int pendingLookups;

    SandboxResolver(UpstreamResolver resolver, EventLoop loop, int perSecond) {
        this.resolver = resolver;
        this.loop = loop;
        this.perSecond = perSecond;
        rate = new TokenBucket(perSecond, BURST);
    }

    boolean tryAcquireQuery() {
        return rate.trySpend(1);
    }

    /**
     * Whether the name was looked up recently. Connecting to it needn't count against the rate limit: a repeated lookup
     * leaks nothing new to the name's DNS server, and is usually cached.
     */
    boolean isRecent(String name) {
        return recentNames.contains(name);
    }

    /** The number of unfinished lookups. Each holds a socket, even after the flow that started it has ended. */
    int pendingLookups() {
        return pendingLookups;
    }

    Refused rateLimitRefusal() {
        return new Refused(
                Reason.OVER_LIMIT, "the sandbox makes more than %d DNS queries a second".formatted(perSecond));
    }

    Future<List<InetAddress>> addresses(String name) {
        recentNames.addLast(name);
        if (recentNames.size() > MAX_RECENT_NAMES) {
            recentNames.removeFirst();
        }
        return countWhilePending(resolver.addresses(loop, name));
    }

    /** The caller releases the records. */
    Future<List<DnsRecord>> records(HostName name, DnsRecordType type) {
        return countWhilePending(resolver.records(loop, name, type));
    }

    private <T> Future<T> countWhilePending(Future<T> lookup) {
        pendingLookups++;
        return lookup.addListener(_ -> pendingLookups--);
    }
}
