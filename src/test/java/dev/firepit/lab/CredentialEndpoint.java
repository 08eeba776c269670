package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntFunction;

/**
 * A stand-in on loopback for AWS's sources of credentials: an instance's metadata service, a container's endpoint, and
 * a page that a credential process can print. It also poses as a bucket, which notes who calls and refuses them all.
 */
public final class CredentialEndpoint implements AutoCloseable {
    /** Just over the minute before their expiry at which credentials must be replaced. */
    private static final Duration LIFETIME = Duration.ofMinutes(1).plus(Deadlines.seconds(3));

    private static final String ROLES = "/latest/meta-data/iam/security-credentials/";
    private static final String SESSION = "metadata-session";

    /** The access key id and session token of a request to the bucket. */
    public record Caller(String id, String token) {}

    private final HttpServer server;
    private final IntFunction<Map<String, String>> keys;
    private final List<Instant> expiries = new CopyOnWriteArrayList<>();
    private final List<Caller> callers = new CopyOnWriteArrayList<>();
    private volatile boolean hasRole = true;

    private CredentialEndpoint(IntFunction<Map<String, String>> keys) throws IOException {
        ClosedNetwork.require();
        this.keys = keys;
        server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/", this::answer);
        server.start();
    }

    /** Issues {@code id-0} with {@code token-0}, then {@code id-1} with {@code token-1}, and so on. */
    public static CredentialEndpoint numbering() throws IOException {
        return new CredentialEndpoint(number -> Map.of(
                "AccessKeyId", "id-" + number,
                "SecretAccessKey", "hush",
                "Token", "token-" + number,
                "SessionToken", "token-" + number));
    }

    /** Issues the keys of the lab's S3 server, without a session token, which that would refuse. */
    public static CredentialEndpoint forLabS3() throws IOException {
        return new CredentialEndpoint(
                _ -> Map.of("AccessKeyId", LabS3.ACCESS_KEY_ID, "SecretAccessKey", LabS3.SECRET_ACCESS_KEY));
    }

    public String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    /** The variables with which a server calls this bucket, with credentials from that kind of source. */
    public Map<String, String> env(String source) {
        return Map.of(
                "FIREPIT_S3_URL",
                url() + "/bucket",
                "FIREPIT_S3_CREDENTIALS",
                source,
                "FIREPIT_S3_CREDENTIAL_PROCESS",
                source.equals("process") ? "curl -qfsS " + url() + "/credentials" : "",
                "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                url() + "/credentials",
                "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                url(),
                "AWS_EC2_METADATA_DISABLED",
                "false");
    }

    /** Without a role, it answers every request for credentials with 404. */
    public void setHasRole(boolean hasRole) {
        this.hasRole = hasRole;
    }

    /** When each of the credentials that it has issued expires. */
    public List<Instant> expiries() {
        return List.copyOf(expiries);
    }

    public List<Caller> callers() {
        return List.copyOf(callers);
    }

    private void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        var headers = exchange.getRequestHeaders();
        var _ = exchange.getRequestBody().readAllBytes();
        if (path.startsWith("/bucket/")) {
            callers.add(new Caller(
                    headers.getFirst("Authorization").replaceFirst(".*Credential=([^/]*)/.*", "$1"),
                    headers.getFirst("X-Amz-Security-Token")));
            reply(exchange, 403, "<Error><Code>AccessDenied</Code></Error>");
        } else if (path.equals("/latest/api/token")
                && exchange.getRequestMethod().equals("PUT")) {
            reply(exchange, 200, SESSION);
        } else if (path.startsWith(ROLES) && !SESSION.equals(headers.getFirst("X-aws-ec2-metadata-token"))) {
            // As on an instance that requires version 2 of the protocol.
            reply(exchange, 401, "no session");
        } else if (hasRole && path.equals(ROLES)) {
            reply(exchange, 200, "lab");
        } else if (hasRole && (path.equals(ROLES + "lab") || path.equals("/credentials"))) {
            reply(exchange, 200, issue());
        } else {
            reply(exchange, 404, "not found");
        }
    }

    private String issue() {
        Instant expiry = Instant.now().plus(LIFETIME).truncatedTo(ChronoUnit.SECONDS);
        var document = new HashMap<String, Object>(keys.apply(expiries.size()));
        document.putAll(Map.of("Version", 1, "Expiration", expiry.toString()));
        expiries.add(expiry);
        return LabClient.toJson(document);
    }

    private static void reply(HttpExchange exchange, int status, String body) throws IOException {
        try (exchange) {
            byte[] bytes = body.getBytes(UTF_8);
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
