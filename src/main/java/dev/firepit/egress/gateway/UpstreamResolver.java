package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.network.GatewaySockets;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.dns.DefaultDnsQuestion;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.resolver.DefaultHostsFileEntriesResolver;
import io.netty.resolver.ResolvedAddressTypes;
import io.netty.resolver.dns.DnsErrorCauseException;
import io.netty.resolver.dns.DnsNameResolver;
import io.netty.resolver.dns.DnsNameResolverBuilder;
import io.netty.resolver.dns.DnsNameResolverChannelStrategy;
import io.netty.resolver.dns.DnsServerAddresses;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Asks the host's DNS servers, after its {@code /etc/hosts}. It adds no search domain, so a name means one thing. */
final class UpstreamResolver {
    private static final Path HOSTS_SERVERS = Path.of("/etc/resolv.conf");
    private static final Duration REREAD_AFTER = Duration.ofSeconds(5);
    private static final int LONGEST_TTL_SECONDS = 30;
    private static final Pattern SETTING = Pattern.compile("([\\d.]+)(?::(\\d{1,5}))?");

    private record Servers(DnsServerAddresses addresses, long readAt) {}

    private final Optional<InetSocketAddress> configured;
    private final Map<EventLoop, DnsNameResolver> perLoop = new ConcurrentHashMap<>();
    private volatile @Nullable Servers hosts;

    UpstreamResolver(Settings settings) {
        configured = settings.optional(Setting.EGRESS_RESOLVER).map(text -> {
            Matcher parts = SETTING.matcher(text);
            if (parts.matches() && NetUtil.isValidIpV4Address(parts.group(1))) {
                int port = parts.group(2) == null ? GatewaySockets.DNS_PORT : Integer.parseInt(parts.group(2));
                if (port <= 0xffff) {
                    return new InetSocketAddress(InetAddress.ofLiteral(parts.group(1)), port);
                }
            }
            throw settings.refuse(Setting.EGRESS_RESOLVER, "an IPv4 address, with a port or without");
        });
    }

    Future<List<InetAddress>> addresses(EventLoop loop, String name) {
        return on(loop).resolveAll(name);
    }

    /** The caller releases the records. */
    Future<List<DnsRecord>> records(EventLoop loop, HostName name, DnsRecordType type) {
        return on(loop).resolveAll(new DefaultDnsQuestion(name.text(), type));
    }

    /** Whether a failure means that there is no answer, rather than that none came. */
    static boolean isDefinite(Throwable failure) {
        return failure instanceof UnknownHostException && (failure.getCause() == null || isNoSuchName(failure));
    }

    static boolean isNoSuchName(Throwable failure) {
        return failure.getCause() instanceof DnsErrorCauseException error
                && error.getCode().equals(DnsResponseCode.NXDOMAIN);
    }

    private DnsNameResolver on(EventLoop loop) {
        return perLoop.computeIfAbsent(
                loop,
                _ -> new DnsNameResolverBuilder(loop)
                        .datagramChannelFactory(NioDatagramChannel::new)
                        // A new source port each time, so that replies are hard to forge.
                        .datagramChannelStrategy(DnsNameResolverChannelStrategy.ChannelPerResolution)
                        .socketChannelFactory(NioSocketChannel::new)
                        .nameServerProvider(_ -> servers().stream())
                        .hostsFileEntriesResolver(new DefaultHostsFileEntriesResolver())
                        .resolvedAddressTypes(ResolvedAddressTypes.IPV4_ONLY)
                        .searchDomains(List.of())
                        .decodeIdn(false)
                        .ttl(0, LONGEST_TTL_SECONDS)
                        .build());
    }

    private DnsServerAddresses servers() {
        if (configured.isPresent()) {
            return DnsServerAddresses.singleton(configured.get());
        }
        Servers known = hosts;
        if (known == null || System.nanoTime() - known.readAt > REREAD_AFTER.toNanos()) {
            known = new Servers(DnsServerAddresses.sequential(readHostsServers()), System.nanoTime());
            hosts = known;
        }
        return known.addresses;
    }

    /** Netty's own reader falls back on a public resolver; the C library, like this, on the host itself. */
    private static List<InetSocketAddress> readHostsServers() {
        var servers = new ArrayList<InetSocketAddress>();
        try {
            for (String line : Files.readAllLines(HOSTS_SERVERS, ISO_8859_1)) {
                String[] words = line.strip().split("\\s+", -1);
                InetAddress address = words.length > 1 && words[0].equals("nameserver")
                        ? NetUtil.createInetAddressFromIpAddressString(words[1])
                        : null;
                if (address != null) {
                    servers.add(new InetSocketAddress(address, GatewaySockets.DNS_PORT));
                }
            }
        } catch (IOException e) {
            // As if it were empty.
        }
        return servers.isEmpty()
                ? List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), GatewaySockets.DNS_PORT))
                : servers;
    }
}
