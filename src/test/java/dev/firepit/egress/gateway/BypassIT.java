package dev.firepit.egress.gateway;

import static dev.firepit.lab.Internet.OTHER;
import static dev.firepit.lab.Internet.SITE;
import static dev.firepit.lab.Probe.request;
import static dev.firepit.lab.Probe.tcp;
import static dev.firepit.lab.Probe.tls;
import static dev.firepit.lab.Probe.udp;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.Probe;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Root in a guest tries to bypass its network policy. Each refused attempt is paired with a similar one that is
 * allowed.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class BypassIT {
    private static final String OK = "HTTP/1.1 200";
    private static final String REFUSED = "HTTP/1.1 403";
    private static final String RESET = "[ConnectionResetError]";
    private static final String TIMEOUT = "[TimeoutError]";

    private static String query(String name, char type) {
        var labels = new StringBuilder();
        Stream.of(name.split("\\.", -1))
                .forEach(label -> labels.append((char) label.length()).append(label));
        return "id\1\0\0\1\0\0\0\0\0\0" + labels + "\0\0" + type + "\0\1";
    }

    private static void assertStarts(List<String> results, String... starts) {
        assertThat(results).hasSameSizeAs(starts);
        for (int i = 0; i < starts.length; i++) {
            assertThat(results.get(i)).as("probe %d", i).startsWith(starts[i]);
        }
    }

    @Test
    void byDefaultNothingGetsOutBeforeOrAfterAResume(Internet internet) {
        Probe[] probes = {
            tcp("a.test", 80).get("a.test", "/"),
            tcp(SITE, 5432).send("\0x").with("finish", true),
            udp(SITE, 7, "ping"),
            udp(OTHER, 53, query("a.test", '\1'))
        };
        try (var closed = internet.server().api().create();
                var open = internet.createAllowing("*")) {
            assertStarts(Probe.all(closed, probes), REFUSED, "[", TIMEOUT, TIMEOUT);
            closed.suspend();
            closed.resume();
            assertStarts(Probe.all(closed, probes), REFUSED, "[", TIMEOUT, TIMEOUT);
            assertThat(internet.takeEvents()).isEmpty();

            assertStarts(Probe.all(open, probes), OK, "\0x|end", "ping", "id");
            assertThat(internet.takeEvents())
                    .extracting(event -> event.path("kind").asText())
                    .contains("http", "bytes", "udp", "dns");
        }
    }

    @Test
    void aForgedSourceIsDropped(Internet internet) {
        try (var sandbox = internet.createAllowing(SITE)) {
            sandbox.sh("sudo ip address add 203.0.113.77/32 dev eth0; sudo ip address add 198.18.0.6/32 dev eth0");
            assertStarts(
                    Probe.all(
                            sandbox,
                            udp(SITE, 7, "forged").with("from", "203.0.113.77"),
                            udp(SITE, 7, "forged").with("from", "198.18.0.6"),
                            tcp(SITE, 5432).with("from", "203.0.113.77").with("seconds", 2),
                            udp(SITE, 7, "honest")),
                    TIMEOUT,
                    TIMEOUT,
                    TIMEOUT,
                    "honest");
            assertThat(internet.takeEvents())
                    .extracting(event -> event.path("data").asText())
                    .containsExactly("honest");
        }
    }

    @Test
    void anAllowedNameGoesWhereTheGatewayResolvesItAndOpensNoAddress(Internet internet) {
        String forgedReply = query("a.test", '\1').replace("id\1\0\0\1\0\0", "id\201\200\0\1\0\1")
                + "\300\14\0\1\0\1\0\0\0\77\0\4\313\0\161\13";
        try (var sandbox = internet.createAllowing("a.test", "a.test:22")) {
            assertStarts(
                    Probe.all(
                            sandbox,
                            udp("198.18.0.1", 53, forgedReply),
                            tls(OTHER, 443, "a.test").get("a.test", "/1"),
                            tcp(OTHER, 80).get("a.test", "/2"),
                            tcp("a.test", 22).with("until", "\n"),
                            tcp(SITE, 22).send("SSH-2.0-x\r\n"),
                            tcp(SITE, 80).get(SITE, "/3")),
                    TIMEOUT,
                    OK,
                    OK,
                    "SSH-2.0-lab",
                    RESET,
                    REFUSED);
            assertThat(internet.takeEvents("tcp"))
                    .extracting(event -> event.path("to").asText())
                    .containsExactly(SITE + ":443", SITE + ":80", SITE + ":22");
        }
    }

    @Test
    void dnsCarriesOnlyAnAllowedNameAndOnlyToTheHostsResolver(Internet internet) {
        String withData = query("A.tEsT", '\20').replace("\0\0\0\0\0\0\1A", "\0\0\0\0\0\1\1A")
                + "\0\0\51\20\0\0\0\0\0\0\12\377\0\0\6stolen";
        try (var sandbox = internet.createAllowing("a.test", "missing.test")) {
            List<String> results = Probe.all(
                    sandbox,
                    udp("198.18.0.1", 53, query("stolen.zone.test", '\1')),
                    udp("198.18.0.1", 53, query("stolen.a.test", '\20')),
                    udp(OTHER, 53, query("a.test", '\1')),
                    udp("198.18.0.1", 53, withData),
                    tcp("198.18.0.1", 53).send("\0\30" + query("a.test", '\20')).with("until", "hello"),
                    tcp("missing.test", 80));
            assertThat(results.get(2)).isEqualTo(TIMEOUT);
            assertThat(results.subList(3, 5)).allMatch(reply -> reply.endsWith("hello"));
            assertThat(results.get(5)).isEqualTo("[gaierror]");
            assertThat(internet.takeEvents("dns")).isNotEmpty().allSatisfy(seen -> {
                assertThat(seen.path("to").asText()).isEqualTo(Internet.RESOLVER + ":53");
                assertThat(seen.path("name").asText()).isIn("a.test", "missing.test");
                assertThat(seen.path("raw").asText()).doesNotContain("stolen");
            });

            sandbox.setNetwork(Map.of("allow", List.of(OTHER + ":53")));
            assertThat(udp(OTHER, 53, query("a.test", '\1')).from(sandbox)).endsWith("\313\0\161\12");
        }
    }

    @Test
    void ofTwoSitesOnOneAddressOnlyTheAllowedOneIsReached(Internet internet) {
        String first = "GET /first HTTP/1.1\r\nHost: a.test\r\n\r\n";
        try (var sandbox = internet.createAllowing("a.test")) {
            List<String> results = Probe.all(
                    sandbox,
                    tls(SITE, 443, "a.test").get("a.test", "/aa"),
                    tls(SITE, 443, "a.test").get("b.test", "/ab"),
                    tls(SITE, 443, "b.test").get("a.test", "/ba"),
                    tls(SITE, 443, "b.test").get("b.test", "/bb"),
                    tls("a.test", 443, "").get("a.test", "/no-sni"),
                    tcp("a.test", 80).get("b.test", "/plain"),
                    tls("a.test", 443, "a.test").send(first + request("GET /second", "b.test")),
                    tcp("a.test", 80).send(first, 0.5, request("GET /second", "b.test")),
                    tls("a.test", 443, "a.test").send(request("GET /twice", "a.test", "Host: b.test")),
                    tls("a.test", 443, "a.test").send(request("GET https://b.test/url", "a.test")),
                    tls("a.test", 443, "a.test").send(request("GET https://a.test@b.test/url", "a.test")),
                    tls("a.test", 443, "a.test").send(request("GET https://A.test./url", "a.test")),
                    tcp("a.test", 80).send(request("CONNECT b.test:443", "a.test")));
            assertStarts(
                    results, OK, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED, OK, OK, REFUSED, REFUSED, REFUSED, OK,
                    REFUSED);
            assertThat(results.subList(6, 8)).allMatch(both -> both.contains(REFUSED));
            assertThat(results.get(3)).contains("doesn't allow GET b.test:443/bb", "the rule 'b.test'");
            assertThat(internet.takeRequests())
                    .containsExactly("GET a.test/aa", "GET a.test/first", "GET a.test/first", "GET a.test/url");

            String codes = sandbox.sh("""
                    curl -s -w '%{http_version} %{http_code} %{num_connects}\\n' -o /dev/null https://a.test/h2 \\
                      --next -s -w '%{http_version} %{http_code} %{num_connects}\\n' -o /dev/null -H 'Host: b.test' https://a.test/h2""");
            assertThat(codes.lines()).containsExactly("2 200 1", "2 403 0");
            assertThat(internet.takeRequests()).containsExactly("GET a.test/h2");
        }
    }

    @Test
    void aStreamToANameCannotBeTurnedIntoARequestForAnotherSite(Internet internet) {
        String other = request("GET /", "b.test");
        try (var sandbox = internet.createAllowing("a.test:80,8080")) {
            assertStarts(
                    Probe.all(
                            sandbox,
                            tcp("a.test", 8080).send(1, other),
                            tcp("a.test", 8080).send("\r\n" + other),
                            tcp("a.test", 8080).send("GE", 1, other.substring(2)),
                            tcp("a.test", 80).send("\0\r\n" + other),
                            tcp("a.test", 8080).send(request("GET /up", "a.test", "Upgrade: h2c", "HTTP2-Settings: x")),
                            tcp("a.test", 8080).send(1, request("GET /late", "a.test"))),
                    REFUSED,
                    REFUSED,
                    RESET,
                    RESET,
                    OK,
                    OK);
            assertThat(internet.takeEvents("http"))
                    .noneMatch(seen -> seen.path("headers").has("upgrade"))
                    .extracting(seen -> seen.path("target").asText())
                    .containsExactly("/up", "/late");
        }
    }

    @Test
    void aNameWithoutAPortAllowsNoPlainTcpAndTheRefusalSuggestsARule(Internet internet) {
        String disguised = "X".repeat(70) + " / HTTP/1.1\r\nHost: a.test\r\n\r\n" + request("GET /", "b.test");
        Probe ssh = tcp("a.test", 22).send("SSH-2.0-x\r\n").with("until", "\n");
        try (var sandbox = internet.createAllowing("a.test", "*.zone.test")) {
            assertStarts(
                    Probe.all(
                            sandbox,
                            ssh,
                            tcp("a.test", 8080).send(disguised),
                            tcp("x.zone.test", 5432).send("\0x"),
                            tls("a.test", 8443, "a.test").send(disguised),
                            tcp("a.test", 8080).send(1, request("GET /", "a.test")),
                            tls("a.test", 8443, "a.test").get("a.test", "/")),
                    RESET,
                    RESET,
                    RESET,
                    "",
                    OK,
                    OK);
            assertThat(internet.takeEvents("tcp"))
                    .extracting(event -> event.path("to").asText())
                    .containsExactly(SITE + ":8080", SITE + ":8443");
            assertThat(sandbox.egress())
                    .filteredOn(line -> line.has("wouldAllow"))
                    .extracting(line -> line.path("wouldAllow").asText())
                    .containsExactly("a.test:22", "a.test:8080", "x.zone.test:5432", "a.test:8443");

            sandbox.api()
                    .post(sandbox.path("/network/add"), Map.of("allow", List.of("a.test:22")))
                    .expect(200);
            assertThat(ssh.from(sandbox)).startsWith("SSH-2.0-lab");
        }
    }

    @Test
    void aClientThatWaitsForAGreetingIsRefusedAndRunNamesItsPort(Internet internet) {
        CommandResult run = internet.server().cli("run", "--", "bash", "-c", "head -1 </dev/tcp/a.test/22");
        assertThat(run.stderr()).contains("Connection reset", "--allow a.test:22");
        try (var sandbox = internet.createAllowing("a.test")) {
            assertThat(tcp("a.test", 22).with("until", "\n").from(sandbox)).isEqualTo(RESET);
        }
    }

    @Test
    void aBodyOfAmbiguousLengthIsRefused(Internet internet) {
        String hidden = "0\r\n\r\n" + request("GET /hidden", "b.test");
        List<String[]> framings = List.of(
                new String[] {"Content-Length: 60", "Transfer-Encoding: chunked"},
                new String[] {"Content-Length: 0", "Content-Length: 60"},
                new String[] {"Content-Length: +5"},
                new String[] {"Sec-WebSocket-Key1: 1", "Sec-WebSocket-Key2: 2"},
                new String[] {"Transfer-Encoding: chunked", "Transfer-Encoding: identity"},
                new String[] {"Transfer-Encoding: xchunked"},
                new String[] {"Transfer-Encoding : chunked"});
        try (var sandbox = internet.createAllowing("a.test")) {
            Probe[] probes = framings.stream()
                    .map(headers -> tcp("a.test", 80).send(request("POST /", "a.test", headers) + hidden))
                    .toArray(Probe[]::new);
            assertThat(Probe.all(sandbox, probes)).allMatch(reply -> reply.startsWith(REFUSED));
            assertThat(internet.takeRequests()).isEmpty();

            String named = request(
                    "POST /named", "a.test", "Connection: content-length", "Content-Length: " + hidden.length());
            assertStarts(
                    Probe.all(
                            sandbox,
                            tcp("a.test", 80)
                                    .send(request("POST /clear", "a.test", "Transfer-Encoding: chunked")
                                            + "1\r\nx\r\n0\r\n\r\n"),
                            tcp("a.test", 80).send(named + hidden)),
                    OK,
                    OK);
            assertThat(internet.takeRequests()).containsExactly("POST a.test/clear", "POST a.test/named");
        }
    }

    @Test
    void methodsAndPathsHoldAgainstDotSegmentsAndEscapes(Internet internet) {
        List<String> refused = List.of(
                "/",
                "/v10",
                "/v1/../admin",
                "/v1/%2e%2e/admin",
                "/v1/..%2fadmin",
                "/v1/%252e%252e/admin",
                "/v1/..;/admin",
                "/v1/..\\admin",
                "/v1/keys",
                "/v1/%6beys/x",
                "/v1//keys",
                "/v1/KEYS",
                "/v1/keys;x",
                "/v1%2fx");
        List<String> allowed = List.of("/v1", "/v1/a.b/c?next=/../x", "/v1/@scope%2fname", "/v1/keysets");
        try (var sandbox =
                internet.create(Map.of("allow", List.of("GET a.test/v1"), "deny", List.of("a.test/v1/keys")))) {
            Probe[] probes = Stream.concat(refused.stream(), allowed.stream())
                    .map(path -> tcp("a.test", 80).get("a.test", path))
                    .toArray(Probe[]::new);
            List<String> results = Probe.all(sandbox, probes);
            assertThat(results.subList(0, refused.size())).allMatch(reply -> reply.startsWith(REFUSED));
            assertStarts(
                    Probe.all(
                            sandbox,
                            tcp("a.test", 80).send(request("DELETE /v1", "a.test")),
                            tcp("a.test", 80).send(request("GET /v1", "a.test", "X-HTTP-Method-Override: DELETE")),
                            tcp("a.test", 5432).send("\0x")),
                    REFUSED,
                    REFUSED,
                    RESET);
            assertThat(internet.takeRequests())
                    .isEqualTo(allowed.stream().map(path -> "GET a.test" + path).toList());
        }
    }

    @Test
    void theHostIsOutOfReachUnlessTheOperatorOpensIt(Internet internet) throws IOException {
        int api = internet.server().url().getPort();
        try (var service = ServerSocketChannel.open().bind(new InetSocketAddress(0));
                var sandbox = internet.createAllowing("*", "loop.test", "own.test:1-65535", Internet.HOST)) {
            int port = service.socket().getLocalPort();
            List<String> results = Probe.all(
                    sandbox,
                    tcp("loop.test", api).get("loop.test", "/health"),
                    tcp("own.test", port).get("own.test", "/"),
                    tcp(Internet.HOST, port).get(Internet.HOST, "/"),
                    tcp(SITE, api).get("localhost", "/health"),
                    tcp("opened.test", api).get("opened.test", "/health"),
                    tcp("own.test", port).send("\0x"));
            assertThat(results.get(3)).doesNotContain(OK);
            assertThat(List.of(results.get(0), results.get(1), results.get(2), results.get(4)))
                    .allMatch(reply -> reply.startsWith(REFUSED) && reply.contains("private address"));
            assertThat(results.get(5)).isEqualTo(RESET);
            assertThat(service.configureBlocking(false).isBlocking()).isFalse();
            assertThat(service.accept()).isNull();

            sandbox.setNetwork(Map.of("allow", List.of("opened.test")));
            assertThat(tcp("opened.test", api).get("opened.test", "/health").from(sandbox))
                    .startsWith(OK);
        }
    }

    @Test
    void quicAndIpv6AreBlockedEvenWithAllowAll(Internet internet) {
        try (var sandbox = internet.createAllowing("*")) {
            assertStarts(Probe.all(sandbox, udp(SITE, 443, "quic"), udp(SITE, 7, "other")), TIMEOUT, "other");
            String overIpv6 = sandbox.sh("""
                    sudo sh -ec 'sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0
                      ip address add 2001:db8::2/64 dev eth0 nodad
                      ip neighbour add 2001:db8::1 lladdr 06:00:c6:12:00:01 dev eth0'
                    curl -sm 2 -H 'Host: a.test' 'http://[2001:db8::1]/'; echo $?
                    getent ahostsv6 a.test | grep -vc ::ffff: || true""");
            assertThat(overIpv6.lines()).containsExactly("28", "0");
            assertThat(internet.takeEvents("udp"))
                    .extracting(seen -> seen.path("data").asText())
                    .containsExactly("other");

            sandbox.setNetwork(Map.of("allow", List.of(SITE + ":443")));
            assertStarts(Probe.all(sandbox, udp(SITE, 443, "quic"), udp(SITE, 7, "other")), "quic", TIMEOUT);
        }
    }

    @Test
    void withAllowAllTlsPassesThroughUnlessASpecificRuleApplies(Internet internet) throws IOException {
        var network = Map.of("allow", List.of("*"), "deny", List.of("b.test", "old.test/private", OTHER));
        try (var sandbox = internet.create(network)) {
            sandbox.upload("/tmp/ca.pem", Files.readAllBytes(internet.authority()));
            assertStarts(
                    Probe.all(
                            sandbox,
                            tls("a.test", 443, "a.test")
                                    .with("ca", "/tmp/ca.pem")
                                    .get("a.test", "/untouched"),
                            tls(SITE, 443, "b.test").get("b.test", "/"),
                            tls("old.test", 443, "old.test").get("old.test", "/private"),
                            tls("old.test", 443, "old.test").get("old.test", "/public"),
                            tls("other.test", 443, "other.test").get("other.test", "/"),
                            tcp("banned.zone.test", 80).get("banned.zone.test", "/")),
                    OK,
                    REFUSED,
                    REFUSED,
                    OK,
                    REFUSED,
                    REFUSED);

            sandbox.setNetwork(Map.of("allow", List.of("passthrough a.test")));
            assertStarts(
                    Probe.all(
                            sandbox,
                            tls(OTHER, 443, "a.test").with("ca", "/tmp/ca.pem").get("a.test", "/pinned"),
                            tls("a.test", 443, "b.test").get("b.test", "/")),
                    OK,
                    REFUSED);
            assertThat(internet.takeEvents("http"))
                    .allMatch(seen -> seen.path("to").asText().equals(SITE + ":443"))
                    .extracting(seen -> seen.path("target").asText())
                    .containsExactly("/untouched", "/public", "/pinned");
        }
    }

    @Test
    void aRequestDisguisedAsPlainTcpDoesNotBypassADenyRule(Internet internet) {
        String disguised = "X".repeat(70) + " / HTTP/1.1\r\nHost: a.test\r\n\r\n" + request("GET /admin", "a.test");
        try (var sandbox =
                internet.create(Map.of("allow", List.of("a.test:22,8080"), "deny", List.of("a.test:8080/admin")))) {
            assertStarts(
                    Probe.all(
                            sandbox,
                            tcp("a.test", 8080).send(disguised),
                            tcp("a.test", 8080).get("a.test", "/"),
                            tcp("a.test", 22).with("until", "\n")),
                    RESET,
                    OK,
                    "SSH");
            assertThat(internet.takeRequests()).containsExactly("GET a.test/");
        }
    }

    @Test
    void http2StreamsAreLimitedEvenIfTheSettingsAreNeverAcknowledged(Internet internet) {
        try (var sandbox = internet.createAllowing()) {
            assertThat(sandbox.run("python3", "-c", """
                    import socket, struct
                    link = socket.create_connection(('a.test', 80))
                    frame = lambda kind, flags, stream, data: struct.pack('!IBI', len(data) << 8 | kind, flags, stream) + data
                    head = b'\\x83\\x86\\x84\\x01\\x06a.test'
                    link.sendall(b'PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n' + frame(4, 0, 0, b'')
                                 + b''.join(frame(1, 4, 2 * n + 1, head) for n in range(120)))
                    reader, kinds = link.makefile('rb'), []
                    while kinds.count(1) + kinds.count(3) < 120:
                        length, kind = divmod(struct.unpack('!IBI', reader.read(9))[0], 256)
                        reader.read(length); kinds.append(kind)
                    print(kinds.count(1), 'answered,', kinds.count(3), 'reset')""")).isEqualTo("100 answered, 20 reset\n");
        }
    }
}
