package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A fake internet: sites, DNS servers and a proxy on documentation addresses, in a namespace beside the lab's. It comes
 * with a Firepit server that can reach them. The lab's {@code /etc/resolv.conf} names its DNS server. The sites' code
 * is in {@code internet/}.
 */
public final class Internet implements AutoCloseable {
    /** Holds a.test, b.test, old.test, bad.test, wrong.test and *.zone.test. */
    public static final String SITE = "203.0.113.10";

    /** Holds other.test, and a second DNS server. */
    public static final String OTHER = "203.0.113.11";

    public static final String RESOLVER = "203.0.113.53";
    public static final String PROXY = "203.0.113.80";

    /** The lab's own address, to which own.test resolves. The names loop.test and opened.test resolve to loopback. */
    public static final String HOST = "203.0.113.1";

    private static final String RESOLV_CONF = "/etc/resolv.conf";

    private final Path folder;
    private final Process process;
    private final LabServer server;
    private int eventsTaken;
    private @Nullable Registries registries;
    private @Nullable Providers providers;

    Internet() {
        ClosedNetwork.require();
        try {
            folder = Files.createTempDirectory("firepit-internet");
            Files.createFile(folder.resolve("seen"));
            process = new ProcessBuilder(
                            "unshare",
                            "--net",
                            "/usr/bin/python3",
                            "-B",
                            resource("internet/main.py").toString(),
                            folder.toString())
                    .redirectError(folder.resolve("errors").toFile())
                    .start();
            BufferedReader stdout = process.inputReader(UTF_8);
            assertThat(stdout.readLine()).as(this::errors).isEqualTo("unshared");
            CommandResult.of(
                            "ip",
                            "link",
                            "add",
                            "wan",
                            "type",
                            "veth",
                            "peer",
                            "name",
                            "eth0",
                            "netns",
                            "" + process.pid())
                    .succeeded();
            CommandResult.of("ip", "address", "add", HOST + "/24", "dev", "wan").succeeded();
            CommandResult.of("ip", "link", "set", "wan", "up").succeeded();
            process.getOutputStream().write('\n');
            process.getOutputStream().flush();
            assertThat(stdout.readLine()).as(this::errors).isEqualTo("ready");
            Path resolvers =
                    Files.writeString(folder.resolve("resolv.conf"), "search zone.test\nnameserver " + RESOLVER);
            CommandResult.of("mount", "--bind", resolvers.toString(), RESOLV_CONF)
                    .succeeded();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server = LabServer.start(Map.of(
                "FIREPIT_POOL_MAX", "1",
                "FIREPIT_EGRESS_CA_FILE", authority().toString(),
                "FIREPIT_EGRESS_PRIVATE", "opened.test",
                "FIREPIT_EGRESS_CEILING_DENY", "banned.zone.test; *:25",
                "FIREPIT_EGRESS_PROFILE_READ_A_ALLOW", "GET a.test",
                "FIREPIT_EGRESS_PROFILE_READ_A_DENY", "a.test/admin"));
    }

    public static Path resource(String name) {
        try {
            return Path.of(Internet.class.getResource("/" + name).toURI());
        } catch (URISyntaxException e) {
            throw new AssertionError(e);
        }
    }

    public LabServer server() {
        return server;
    }

    /** The CA of the sites' certificates, which is the server's {@code egress.ca-file}. */
    public Path authority() {
        return folder.resolve("ca.pem");
    }

    /** The bare git repository that the sites serve at {@code /team/app.git} to a client with the right token. */
    public Path privateRepository() {
        return folder.resolve("private.git");
    }

    /** The git repository that the sites serve to anyone, at any path that begins with {@code /repo/}. */
    public Path publicRepository() {
        return folder.resolve("repo");
    }

    /** Adds a return route to a range that lies behind the lab's own namespace. */
    void routeTo(String range) {
        CommandResult.of(
                        "nsenter",
                        "--net",
                        "--target",
                        "" + process.pid(),
                        "ip",
                        "route",
                        "replace",
                        range,
                        "via",
                        HOST)
                .succeeded();
        LabSwitch.forwardFrom("wan");
    }

    /** Returns the container registries, which start on first use. */
    public Registries registries() {
        if (registries == null) {
            registries = new Registries(folder, process.pid());
        }
        return registries;
    }

    /** Returns the providers of credentials, which start on first use. */
    public Providers providers() {
        if (providers == null) {
            providers = new Providers(folder, process.pid());
        }
        return providers;
    }

    public LabSandbox createAllowing(String... rules) {
        return create(Map.of("allow", List.of(rules)));
    }

    public LabSandbox create(Map<String, ?> network) {
        return server.api().create(Map.of("network", network));
    }

    /** Returns the connections, queries and requests that have arrived since the last call, and clears them. */
    public List<JsonNode> takeEvents() {
        try {
            List<String> lines = Files.readAllLines(folder.resolve("seen"));
            List<JsonNode> fresh =
                    lines.stream().skip(eventsTaken).map(LabClient::parse).toList();
            eventsTaken = lines.size();
            return fresh;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Like {@link #takeEvents}, for one kind: tcp, udp, dns, http, bytes or proxy. */
    public List<JsonNode> takeEvents(String kind) {
        return takeEvents().stream()
                .filter(event -> event.path("kind").asText().equals(kind))
                .toList();
    }

    /** Like {@link #takeEvents}, as {@code GET a.test/path} for each request. */
    public List<String> takeRequests() {
        return takeEvents("http").stream()
                .map(request -> request.path("method").asText() + " "
                        + request.at("/headers/host").asText()
                        + request.path("target").asText())
                .toList();
    }

    private String errors() {
        return CommandResult.of("cat", folder.resolve("errors").toString()).stdout();
    }

    @Override
    public void close() {
        try (server;
                var _ = registries;
                var _ = providers) {
            CommandResult.of("umount", RESOLV_CONF).succeeded();
            CommandResult.of("ip", "link", "delete", "wan").succeeded();
        } finally {
            process.destroyForcibly().onExit().join();
        }
        CommandResult.of("rm", "-r", folder.toString()).succeeded();
    }
}
