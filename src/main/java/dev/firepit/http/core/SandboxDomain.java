package dev.firepit.http.core;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.rule.HostName;
import dev.firepit.base.settings.Settings;
import io.vertx.core.http.HttpServerRequest;
import jakarta.inject.Singleton;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The names under which sandboxes' ports are served: {@code PORT-ID.DOMAIN}. */
@Singleton
public final class SandboxDomain {
    public static final String ID_HEADER = "E2b-Sandbox-Id";
    public static final String PORT_HEADER = "E2b-Sandbox-Port";

    /** The query parameter in which a preview link carries its token. */
    public static final String LINK_PARAMETER = "firepit-link";

    /** The port where E2B's clients expect the in-guest agent. The server itself answers there. */
    public static final int AGENT_PORT = 49_983;

    /** The port where E2B's clients expect the code interpreter. */
    public static final int INTERPRETER_PORT = 49_999;

    private static final Pattern SETTING = Pattern.compile("([^:]+)(:\\d{1,5})?");
    private static final Pattern LABEL = Pattern.compile("(\\d{1,5})-([a-z0-9]{1,57})");

    /** A sandbox's port, as a request names it; {@code byHost} is false for the routing headers. */
    public record Target(String sandbox, int port, boolean byHost) {}

    private final String name;
    private final @Nullable String port;

    public SandboxDomain(Settings settings) {
        Matcher parts = SETTING.matcher(settings.server().domain());
        name = Optional.of(parts)
                .filter(Matcher::matches)
                .flatMap(found -> HostName.parse(found.group(1)))
                .filter(host -> !host.isAddress())
                .orElseThrow(() -> settings.refuse("domain", "a DNS name, with a port or without"))
                .text();
        port = parts.group(2);
    }

    /**
     * The domain with the port at which clients reach it: the configured one, or else the one that this request came
     * to.
     */
    public String authority(HttpServerRequest request) {
        String suffix = port != null ? port : ":" + RequestOrigin.of(request).port();
        return suffix.equals(":443") ? name : name + suffix;
    }

    /** Whether browsers reach sandboxes' ports by HTTPS, which a proxy in front of the server may end. */
    public boolean isSecure(HttpServerRequest request) {
        return RequestOrigin.of(request).tls() || !authority(request).contains(":");
    }

    /** The URL of a sandbox's port, for the client of this request. */
    public String url(HttpServerRequest request, String sandbox, int port) {
        return "%s://%d-%s.%s".formatted(isSecure(request) ? "https" : "http", port, sandbox, authority(request));
    }

    /** The URL that redeems a preview link's token. */
    public String previewUrl(HttpServerRequest request, String sandbox, int port, String token) {
        return "%s/?%s=%s".formatted(url(request, sandbox, port), LINK_PARAMETER, token);
    }

    /** Whether a browser's Origin is that of any of this sandbox's ports. */
    public boolean isOriginOf(String origin, String sandbox) {
        return origin.matches("https?://\\d{1,5}-%s(:\\d{1,5})?".formatted(Pattern.quote(sandbox + "." + name)));
    }

    public boolean covers(HostName host) {
        return host.text().equals(name) || host.text().endsWith("." + name);
    }

    /** The host wins over the headers, so that one sandbox's pages can't load another's as their own. */
    public Optional<Target> target(HttpServerRequest request) {
        String host = request.authority() == null
                ? ""
                : request.authority().host().toLowerCase(Locale.ROOT).replaceFirst("\\.$", "");
        Matcher label =
                LABEL.matcher(host.endsWith("." + name) ? host.substring(0, host.length() - name.length() - 1) : "");
        if (label.matches()) {
            return Optional.of(new Target(label.group(2), Integer.parseInt(label.group(1)), true));
        }
        String sandbox = request.getHeader(ID_HEADER);
        String number = requireNonNullElse(request.getHeader(PORT_HEADER), String.valueOf(AGENT_PORT));
        return Optional.ofNullable(sandbox)
                .map(id -> new Target(id, number.matches("\\d{1,5}") ? Integer.parseInt(number) : 0, false));
    }

    /** For a guest's bytes that are served from the API's origin: no browser may run them, or keep them for later. */
    public static void forbidActiveContent(HttpExchange exchange) {
        exchange.response()
                .putHeader("Content-Security-Policy", "sandbox")
                .putHeader("X-Content-Type-Options", "nosniff")
                .putHeader("Cache-Control", "no-store");
    }
}
