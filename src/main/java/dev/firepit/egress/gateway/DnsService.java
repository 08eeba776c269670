package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.dns.DatagramDnsQuery;
import io.netty.handler.codec.dns.DatagramDnsQueryDecoder;
import io.netty.handler.codec.dns.DatagramDnsResponse;
import io.netty.handler.codec.dns.DatagramDnsResponseEncoder;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DefaultDnsResponse;
import io.netty.handler.codec.dns.DnsQuery;
import io.netty.handler.codec.dns.DnsQuestion;
import io.netty.handler.codec.dns.DnsRawRecord;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordDecoder;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponse;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import io.netty.handler.codec.dns.TcpDnsQueryDecoder;
import io.netty.handler.codec.dns.TcpDnsResponseEncoder;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The guest's DNS server, over UDP and TCP. Only a query's name and type go upstream, and only if the name is allowed.
 * A refused name still gets a virtual address, so that the guest connects and an HTTP reply can explain the refusal.
 */
final class DnsService {
    private static final Map<DnsResponseCode, String> FAILURES = Map.of(
            DnsResponseCode.NXDOMAIN,
            "there is no such name",
            DnsResponseCode.SERVFAIL,
            "the DNS server failed to answer");
    private static final String PROTOCOL = "dns";
    private static final int TTL_SECONDS = 5;
    private static final int MAX_RECORDS = 32;
    private static final int MAX_UDP_RESPONSE_BYTES = 512;
    private static final int MAX_QUERY_BYTES = 4096;
    private static final Set<DnsRecordType> FORWARDED_TYPES =
            Set.of(DnsRecordType.TXT, DnsRecordType.SRV, DnsRecordType.MX);

    private record Answer(DnsResponseCode code, List<byte[]> records) {
        static Answer of(DnsResponseCode code) {
            return new Answer(code, List.of());
        }

        static Answer of(List<HostName> addresses) {
            return new Answer(
                    DnsResponseCode.NOERROR,
                    addresses.stream().map(host -> host.address().getAddress()).toList());
        }
    }

    private final Gateway gateway;
    private boolean overRateLimit;

    DnsService(Gateway gateway) {
        this.gateway = gateway;
    }

    void listenUdp(java.nio.channels.DatagramChannel socket) {
        var channel = new NioDatagramChannel(socket);
        channel.pipeline().addLast(new DatagramDnsQueryDecoder(), new DatagramDnsResponseEncoder(), new QueryHandler());
        gateway.registerSocket(channel);
    }

    void serveTcp(SocketChannel channel) {
        channel.config().setAllowHalfClosure(false).setAutoRead(true);
        // Netty closes this socket when the client finishes, bypassing the handlers, which would send a reset. An
        // orderly close is safe here, because DNS messages carry their own lengths.
        ResetOnClose.allowOrderlyClose(channel);
        channel.pipeline()
                .addLast(
                        new TcpDnsQueryDecoder(DnsRecordDecoder.DEFAULT, MAX_QUERY_BYTES),
                        new TcpDnsResponseEncoder(),
                        new QueryHandler());
    }

    private final class QueryHandler extends SimpleChannelInboundHandler<DnsQuery> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, DnsQuery query) {
            if (query.count(DnsSection.QUESTION) != 1 || !context.channel().isWritable()) {
                return;
            }
            DnsQuestion question = query.recordAt(DnsSection.QUESTION);
            DnsResponse response = query instanceof DatagramDnsQuery datagram
                    ? new DatagramDnsResponse(
                            /* sender= */ datagram.recipient(), /* recipient= */ datagram.sender(), query.id())
                    : new DefaultDnsResponse(query.id());
            response.setRecursionDesired(query.isRecursionDesired()).setRecursionAvailable(true);
            answer(question, answer -> {
                var _ = context.writeAndFlush(fillResponse(response, question, answer));
            });
        }

        /** A malformed query gets no answer. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (context.channel() instanceof SocketChannel) {
                ChannelEnd.abort(context.channel());
            }
        }
    }

    private void answer(DnsQuestion question, Consumer<Answer> reply) {
        HostName name = HostName.parse(question.name())
                .filter(host -> !host.isAddress())
                .orElse(null);
        DnsRecordType type = question.type();
        if (name == null) {
            reply.accept(Answer.of(DnsResponseCode.NXDOMAIN));
        } else if (!isWithinRateLimit(name)) {
            reply.accept(Answer.of(DnsResponseCode.REFUSED));
        } else if (!type.equals(DnsRecordType.A) && !FORWARDED_TYPES.contains(type)) {
            reply.accept(Answer.of(DnsResponseCode.NOERROR));
        } else {
            var attempt = ConnectionAttempt.lookup(name);
            Decision decision = gateway.evaluator().decide(attempt);
            Consumer<Answer> logAndReply = answer -> {
                String detail = decision instanceof NeedsApproval
                        ? "no query left, since requests need approval"
                        : FAILURES.get(answer.code);
                Flow.logDecision(gateway, PROTOCOL, attempt, decision, detail);
                reply.accept(answer);
            };
            if (!type.equals(DnsRecordType.A)) {
                forward(name, type, decision, logAndReply);
            } else if (decision instanceof Allowed
                    && !gateway.shared().proxy().resolvesNames(attempt, gateway.evaluator())) {
                resolve(name, logAndReply);
            } else {
                logAndReply.accept(virtualAnswer(name));
            }
        }
    }

    /** Counts a query against the rate limit. Of consecutive queries over the limit, only the first is logged. */
    private boolean isWithinRateLimit(HostName name) {
        boolean within = gateway.resolver().tryAcquireQuery();
        if (!within && !overRateLimit) {
            Flow.logDecision(
                    gateway,
                    PROTOCOL,
                    ConnectionAttempt.lookup(name),
                    gateway.resolver().rateLimitRefusal(),
                    null);
        }
        overRateLimit = !within;
        return within;
    }

    /**
     * Answers with the real addresses that the policy lets the guest see, or with a virtual address if there are none.
     */
    private void resolve(HostName name, Consumer<Answer> reply) {
        Future<List<InetAddress>> lookup = gateway.resolver().addresses(name.text());
        lookup.addListener(_ -> {
            if (!lookup.isSuccess()) {
                reply.accept(failureAnswer(lookup.cause()));
                return;
            }
            List<HostName> revealed = lookup.getNow().stream()
                    .map(HostName::of)
                    .filter(address -> gateway.evaluator().mayRevealAddress(name, address))
                    .limit(MAX_RECORDS)
                    .toList();
            revealed.forEach(address -> gateway.virtualAddresses().remember(address, name));
            reply.accept(revealed.isEmpty() ? virtualAnswer(name) : Answer.of(revealed));
        });
    }

    /** Forwards a TXT, SRV or MX query for an allowed name. */
    private void forward(HostName name, DnsRecordType type, Decision decision, Consumer<Answer> reply) {
        if (!(decision instanceof Allowed)) {
            reply.accept(Answer.of(DnsResponseCode.REFUSED));
            return;
        }
        Future<List<DnsRecord>> lookup = gateway.resolver().records(name, type);
        lookup.addListener(_ -> {
            if (!lookup.isSuccess()) {
                reply.accept(failureAnswer(lookup.cause()));
                return;
            }
            List<byte[]> records = lookup.getNow().stream()
                    .filter(record -> record.type().equals(type))
                    .limit(MAX_RECORDS)
                    .map(record -> ByteBufUtil.getBytes(((DnsRawRecord) record).content()))
                    .toList();
            lookup.getNow().forEach(ReferenceCountUtil::release);
            reply.accept(new Answer(DnsResponseCode.NOERROR, records));
        });
    }

    private Answer virtualAnswer(HostName name) {
        return Answer.of(List.of(gateway.virtualAddresses().assign(name)));
    }

    private static Answer failureAnswer(Throwable cause) {
        if (UpstreamResolver.isNoSuchName(cause)) {
            return Answer.of(DnsResponseCode.NXDOMAIN);
        }
        return Answer.of(UpstreamResolver.isNegativeAnswer(cause) ? DnsResponseCode.NOERROR : DnsResponseCode.SERVFAIL);
    }

    private static DnsResponse fillResponse(DnsResponse response, DnsQuestion question, Answer answer) {
        response.setCode(answer.code).addRecord(DnsSection.QUESTION, question);
        // A response has a 12-byte header. The question and each record then take the name plus fixed fields.
        int recordOverhead = question.name().length() + 11;
        int bytesLeft =
                (response instanceof DatagramDnsResponse ? MAX_UDP_RESPONSE_BYTES : 0xffff) - 12 - recordOverhead;
        for (byte[] data : answer.records) {
            bytesLeft -= recordOverhead + data.length;
            if (bytesLeft < 0) {
                // A partial list of addresses isn't marked as truncated: it is usable, and some clients can't retry
                // over TCP.
                return response.setTruncated(
                        !question.type().equals(DnsRecordType.A) || response.count(DnsSection.ANSWER) == 0);
            }
            response.addRecord(
                    DnsSection.ANSWER,
                    new DefaultDnsRawRecord(
                            question.name(), question.type(), TTL_SECONDS, Unpooled.wrappedBuffer(data)));
        }
        return response;
    }
}
