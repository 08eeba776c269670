package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.rule.HostName;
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

/**
 * Resolves names with the host's {@code /etc/hosts} and then its DNS servers. It appends no search domain, so the name
 * that is resolved is the one that the policy evaluated.
 */
final class UpstreamResolver {
    private static final Path RESOLV_CONF = Path.of("/etc/resolv.conf");
    private static final Duration REREAD_AFTER = Duration.ofSeconds(5);
    private static final int MAX_TTL_SECONDS = 30;
    private static final Pattern ADDRESS_AND_PORT = Pattern.compile("([\\d.]+)(?::(\\d{1,5}))?");

    private record Servers(DnsServerAddresses addresses, long readAt) {}

    private final Optional<InetSocketAddress> configured;
    private final Map<EventLoop, DnsNameResolver> perLoop = new ConcurrentHashMap<>();
    private volatile @Nullable Servers cachedServers;

    UpstreamResolver(Settings settings) {
        configured = settings.egress().resolver().map(text -> {
            Matcher parts = ADDRESS_AND_PORT.matcher(text);
            if (parts.matches() && NetUtil.isValidIpV4Address(parts.group(1))) {
                int port = parts.group(2) == null ? GatewaySockets.DNS_PORT : Integer.parseInt(parts.group(2));
                if (port <= 0xffff) {
                    return new InetSocketAddress(InetAddress.ofLiteral(parts.group(1)), port);
                }
            }
            throw settings.refuse("egress.resolver", "an IPv4 address, with a port or without");
        });
    }

    Future<List<InetAddress>> addresses(EventLoop loop, String name) {
        return resolverFor(loop).resolveAll(name);
    }

    /** The caller releases the records. */
    Future<List<DnsRecord>> records(EventLoop loop, HostName name, DnsRecordType type) {
        return resolverFor(loop).resolveAll(new DefaultDnsQuestion(name.text(), type));
    }

    /** Whether a DNS server answered that there is no such record, as opposed to not answering. */
    static boolean isNegativeAnswer(Throwable failure) {
        return failure instanceof UnknownHostException && (failure.getCause() == null || isNoSuchName(failure));
    }

    static boolean isNoSuchName(Throwable failure) {
        return failure.getCause() instanceof DnsErrorCauseException error
                && error.getCode().equals(DnsResponseCode.NXDOMAIN);
    }

    private DnsNameResolver resolverFor(EventLoop loop) {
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
                        .ttl(0, MAX_TTL_SECONDS)
                        .build());
    }

    private DnsServerAddresses servers() {
        if (configured.isPresent()) {
            return DnsServerAddresses.singleton(configured.get());
        }
        Servers cached = cachedServers;
        if (cached == null || System.nanoTime() - cached.readAt > REREAD_AFTER.toNanos()) {
            cached = new Servers(DnsServerAddresses.sequential(readResolvConf()), System.nanoTime());
            cachedServers = cached;
        }
        return cached.addresses;
    }

    /** With no server listed, this falls back on loopback, as the C library does. Netty would use a public resolver. */
    private static List<InetSocketAddress> readResolvConf() {
        var servers = new ArrayList<InetSocketAddress>();
        try {
            for (String line : Files.readAllLines(RESOLV_CONF, ISO_8859_1)) {
                String[] words = line.strip().split("\\s+", -1);
                InetAddress address = words.length > 1 && words[0].equals("nameserver")
                        ? NetUtil.createInetAddressFromIpAddressString(words[1])
                        : null;
                if (address != null) {
                    servers.add(new InetSocketAddress(address, GatewaySockets.DNS_PORT));
                }
            }
        } catch (IOException e) {
            // Treat an unreadable file as empty.
        }
        return servers.isEmpty()
                ? List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), GatewaySockets.DNS_PORT))
                : servers;
    }
}
