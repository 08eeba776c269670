package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One raw connection or datagram that root in a guest sends. Its result is the text received, followed by any error,
 * such as {@code [TimeoutError]}.
 */
public final class Probe {
    private final Map<String, Object> options = new HashMap<>();

    private Probe(String to, int port) {
        options.putAll(Map.of(
                "to",
                to,
                "port",
                port,
                "send",
                List.of(),
                "seconds",
                Deadlines.seconds(20).toSeconds()));
    }

    public static Probe tcp(String to, int port) {
        return new Probe(to, port);
    }

    public static Probe udp(String to, int port, String data) {
        return new Probe(to, port)
                .with("udp", true)
                .with("seconds", Deadlines.seconds(2).toSeconds())
                .send(data);
    }

    /** Trusts the gateway's CA alone. An empty name sends no SNI. */
    public static Probe tls(String to, int port, String sni) {
        return new Probe(to, port).with("sni", sni);
    }

    /** A request that ends its connection; {@code line} is the method and the target. */
    public static String request(String line, String host, String... headers) {
        return "%s HTTP/1.1\r\nHost: %s\r\n%sConnection: close\r\n\r\n"
                .formatted(
                        line,
                        host,
                        Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining()));
    }

    /** Sets the steps to take: a string is sent as Latin-1, and a number is a wait in seconds. */
    public Probe send(Object... steps) {
        return with("send", List.of(steps));
    }

    public Probe get(String host, String path) {
        return send(request("GET " + path, host));
    }

    /** Sets an option of {@code guest/probe.py}. */
    public Probe with(String option, Object value) {
        options.put(option, value);
        return this;
    }

    public String from(LabSandbox sandbox) {
        return all(sandbox, this).getFirst();
    }

    /** Runs the probes in order from one process, which is much faster under emulation. */
    public static List<String> all(LabSandbox sandbox, Probe... probes) {
        try {
            String json = LabClient.toJson(
                    Stream.of(probes).map(probe -> probe.options).toList());
            String script = Files.readString(Internet.resource("guest/probe.py"));
            JsonNode result = sandbox.exec(Map.of("argv", List.of("python3", "-c", script, json), "user", "root"));
            assertThat(result.path("stderr").asText()).isEmpty();
            return LabClient.parse(result.path("stdout").asText())
                    .valueStream()
                    .map(JsonNode::asText)
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
