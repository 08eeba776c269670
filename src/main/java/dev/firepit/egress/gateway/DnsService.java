package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Refused;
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
import java.util.Set;
import java.util.function.Consumer;

/**
 * The guest's DNS server. Of a query, only the name and type go upstream, and only if the name is allowed. A refused
 * name gets an address all the same, so that a request to it can be told why.
 */
final class DnsService {
    private static final String PROTOCOL = "dns";
    private static final int TTL_SECONDS = 5;
    private static final int MOST_RECORDS = 32;
    private static final int DATAGRAM_BYTES = 512;
    private static final int LONGEST_QUERY = 4096;
    private static final Set<DnsRecordType> FORWARDED = Set.of(DnsRecordType.TXT, DnsRecordType.SRV, DnsRecordType.MX);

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
    private boolean overRate;

    DnsService(Gateway gateway) {
        this.gateway = gateway;
    }

    void listen(java.nio.channels.DatagramChannel socket) {
        var channel = new NioDatagramChannel(socket);
        channel.pipeline().addLast(new DatagramDnsQueryDecoder(), new DatagramDnsResponseEncoder(), new Queries());
        gateway.adopt(channel);
    }

    void serve(SocketChannel channel) {
        channel.config().setAllowHalfClosure(false).setAutoRead(true);
        // Netty closes it when the client has finished, past the handlers. DNS messages carry their lengths anyway.
        ResetByDefault.cancel(channel);
        channel.pipeline()
                .addLast(
                        new TcpDnsQueryDecoder(DnsRecordDecoder.DEFAULT, LONGEST_QUERY),
                        new TcpDnsResponseEncoder(),
                        new Queries());
    }

    private final class Queries extends SimpleChannelInboundHandler<DnsQuery> {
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
                var _ = context.writeAndFlush(fill(response, question, answer));
            });
        }

        /** Nothing that is malformed gets an answer. */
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
        } else if (!isWithinRate(name)) {
            reply.accept(Answer.of(DnsResponseCode.REFUSED));
        } else if (!type.equals(DnsRecordType.A) && !FORWARDED.contains(type)) {
            reply.accept(Answer.of(DnsResponseCode.NOERROR));
        } else {
            var attempt = ConnectionAttempt.lookup(name);
            Decision verdict = gateway.judge().decide(attempt);
            Flow.note(gateway, PROTOCOL, attempt, verdict, null);
            if (!type.equals(DnsRecordType.A)) {
                forward(name, type, verdict, reply);
            } else if (verdict instanceof Allowed && !gateway.shared().proxy().resolves(attempt, gateway.judge())) {
                resolve(name, reply);
            } else {
                reply.accept(standIn(name));
            }
        }
    }

    /** Logs only the first of a run of queries that are over it. */
    private boolean isWithinRate(HostName name) {
        boolean within = gateway.lookups().trySpend();
        if (!within && !overRate) {
            Flow.note(
                    gateway,
                    PROTOCOL,
                    ConnectionAttempt.lookup(name),
                    gateway.lookups().overLimit(),
                    null);
        }
        overRate = !within;
        return within;
    }

    private void resolve(HostName name, Consumer<Answer> reply) {
        Future<List<InetAddress>> lookup = gateway.lookups().addresses(name.text());
        lookup.addListener(_ -> {
            if (!lookup.isSuccess()) {
                reply.accept(failure(lookup.cause()));
                return;
            }
            List<HostName> known = lookup.getNow().stream()
                    .map(HostName::of)
                    .filter(address -> gateway.judge().mayKnow(name, address))
                    .limit(MOST_RECORDS)
                    .toList();
            known.forEach(address -> gateway.book().note(address, name));
            reply.accept(known.isEmpty() ? standIn(name) : Answer.of(known));
        });
    }

    private void forward(HostName name, DnsRecordType type, Decision verdict, Consumer<Answer> reply) {
        if (verdict instanceof Refused) {
            reply.accept(Answer.of(DnsResponseCode.REFUSED));
            return;
        }
        Future<List<DnsRecord>> lookup = gateway.lookups().records(name, type);
        lookup.addListener(_ -> {
            if (!lookup.isSuccess()) {
                reply.accept(failure(lookup.cause()));
                return;
            }
            List<byte[]> records = lookup.getNow().stream()
                    .filter(record -> record.type().equals(type))
                    .limit(MOST_RECORDS)
                    .map(record -> ByteBufUtil.getBytes(((DnsRawRecord) record).content()))
                    .toList();
            lookup.getNow().forEach(ReferenceCountUtil::release);
            reply.accept(new Answer(DnsResponseCode.NOERROR, records));
        });
    }

    private Answer standIn(HostName name) {
        return Answer.of(List.of(gateway.book().standInFor(name)));
    }

    private static Answer failure(Throwable cause) {
        if (UpstreamResolver.isNoSuchName(cause)) {
            return Answer.of(DnsResponseCode.NXDOMAIN);
        }
        return Answer.of(UpstreamResolver.isDefinite(cause) ? DnsResponseCode.NOERROR : DnsResponseCode.SERVFAIL);
    }

    private static DnsResponse fill(DnsResponse response, DnsQuestion question, Answer answer) {
        response.setCode(answer.code).addRecord(DnsSection.QUESTION, question);
        // The header, then a name and its fixed fields for the question and for each record.
        int each = question.name().length() + 11;
        int room = (response instanceof DatagramDnsResponse ? DATAGRAM_BYTES : 0xffff) - 12 - each;
        for (byte[] data : answer.records) {
            room -= each + data.length;
            if (room < 0) {
                // Some of a name's addresses are as good as all, and not every client can ask again by TCP.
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
