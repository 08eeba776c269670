package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * The providers of credentials at other.test: the OAuth server oidc-provider with rotating refresh tokens, a copy of the
 * GitHub route that issues an app's tokens, and TLS for an S3 server. Their code is {@code providers.js}.
 */
public final class Providers implements AutoCloseable {
    public static final String HOST = "other.test:9443";
    public static final String URL = "https://" + HOST;
    public static final String S3_HOST = "other.test:9444";
    public static final String CLIENT_SECRET = "the client/secret+1";
    public static final String MACHINE_SECRET = "the-machine-secret";
    public static final String APP_ID = "1234";
    public static final String INSTALLATION_ID = "77";
    public static final String INSTALLATION_TOKEN = "the-real-token";

    private final Daemon daemon = new Daemon("providers");

    Providers(Path certificates, long namespaceOf) {
        daemon.start(
                List.of(
                        "nsenter",
                        "--net",
                        "--target",
                        "" + namespaceOf,
                        "node",
                        Installed.path("FIREPIT_TEST_NODE") + "/providers.js",
                        certificates.toString(),
                        Internet.OTHER,
                        Internet.HOST),
                () -> send("record", Map.of()).exitCode() == 0);
    }

    private static CommandResult send(String command, Map<String, ?> body) {
        var curl = new ProcessBuilder(
                "curl", "-qsSf", "--noproxy", "*", "-d", "@-", "http://%s:9080/%s".formatted(Internet.OTHER, command));
        return CommandResult.of(curl, LabClient.toJson(body).getBytes(UTF_8), Deadlines.STEP);
    }

    private static JsonNode call(String command, Map<String, ?> body) {
        return LabClient.parse(send(command, body).succeeded().stdout());
    }

    /** Forgets the settings and the record. */
    public Providers reset() {
        call("reset", Map.of());
        return this;
    }

    /** The lifetime of the access tokens that are issued from now on. */
    public void setLifetime(int seconds) {
        call("set", Map.of("ttl", seconds));
    }

    public void delayReplies(int millis) {
        call("set", Map.of("delayMs", millis));
    }

    /** Makes the token endpoint fail in one way: down, redirect, stall or lose. An empty text ends that. */
    public void setFault(String fault) {
        call("set", Map.of("fault", fault));
    }

    /** Makes a key for the GitHub App, in the format that GitHub uses, and returns its PEM. */
    public String newAppKey() {
        String key = CommandResult.of("openssl", "genrsa", "-traditional", "2048")
                .succeeded()
                .stdout();
        call("set", Map.of("appKey", key));
        return key;
    }

    /** Serves it at {@link #S3_HOST}. It must listen on {@link Internet#HOST}. */
    public void serve(LabS3 s3) {
        call("set", Map.of("s3Port", s3.port()));
    }

    /** Returns the refresh token of a new login to the client {@code confidential} or {@code public}. */
    public String login(String clientId) {
        return call("login", Map.of("clientId", clientId)).asText();
    }

    /** The body of an OAuth secret for the API, with a new login to the confidential client. */
    public Map<String, Object> newSecret() {
        var oauth = Map.of(
                "tokenUrl",
                URL + "/token",
                "clientId",
                "confidential",
                "clientSecret",
                CLIENT_SECRET,
                "refreshToken",
                login("confidential"));
        return Map.of("oauth", oauth, "hosts", List.of(HOST + "/api"));
    }

    public void revokeAccessToken() {
        call("revokeAccessToken", Map.of());
    }

    public void revokeLogin() {
        call("revokeLogin", Map.of());
    }

    /** How many requests the token endpoint has had. */
    public int calls() {
        return call("record", Map.of()).path("calls").asInt();
    }

    public List<String> accessTokens() {
        return recorded("accessTokens").stream().map(JsonNode::asText).toList();
    }

    public List<String> refreshTokens() {
        return recorded("refreshTokens").stream().map(JsonNode::asText).toList();
    }

    /** The bodies of the requests for installation tokens. */
    public List<JsonNode> appRequests() {
        return recorded("appRequests");
    }

    private static List<JsonNode> recorded(String field) {
        return call("record", Map.of()).path(field).valueStream().toList();
    }

    @Override
    public void close() {
        daemon.close();
    }
}
