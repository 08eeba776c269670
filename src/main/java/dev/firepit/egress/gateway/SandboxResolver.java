package dev.firepit.egress.gateway;

import dev.firepit.base.host.TokenBucket;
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

/** One sandbox's use of the resolver, whether it asks by DNS or names a host in a request. */
final class SandboxResolver {
    private static final Duration BURST = Duration.ofSeconds(5);
    private static final int MOST_RECENT = 256;

    private final UpstreamResolver resolver;
    private final EventLoop loop;
    private final int perSecond;
    private final TokenBucket rate;
    private final LinkedHashSet<String> recent = new LinkedHashSet<>();
    private int pending;

    SandboxResolver(UpstreamResolver resolver, EventLoop loop, int perSecond) {
        this.resolver = resolver;
        this.loop = loop;
        this.perSecond = perSecond;
        rate = new TokenBucket(perSecond, BURST);
    }

    boolean trySpend() {
        return rate.trySpend(1);
    }

    /** Asking for such a name again tells its DNS server nothing new, and the cache mostly has the answer. */
    boolean isRecent(String name) {
        return recent.contains(name);
    }

    /** Each holds a socket, even after whoever asked has gone. */
    int pending() {
        return pending;
    }

    Refused overLimit() {
        return new Refused(
                Reason.OVER_LIMIT, "the sandbox makes more than %d DNS queries a second".formatted(perSecond));
    }

    Future<List<InetAddress>> addresses(String name) {
        recent.addLast(name);
        if (recent.size() > MOST_RECENT) {
            recent.removeFirst();
        }
        return counted(resolver.addresses(loop, name));
    }

    /** The caller releases the records. */
    Future<List<DnsRecord>> records(HostName name, DnsRecordType type) {
        return counted(resolver.records(loop, name, type));
    }

    private <T> Future<T> counted(Future<T> lookup) {
        pending++;
        return lookup.addListener(_ -> pending--);
    }
}
