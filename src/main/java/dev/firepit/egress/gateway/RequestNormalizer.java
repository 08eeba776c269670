package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.RequestPath;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.HttpConversionUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Rewrites a guest's request into a canonical form, so that the server receives exactly what the policy evaluated. It
 * refuses a request that could be interpreted in two ways.
 */
final class RequestNormalizer {
    private static final Pattern ABSOLUTE_URL = Pattern.compile("(?i)(https?)://([^/?]*)(.*)");
    private static final Pattern AUTHORITY = Pattern.compile("([^:]+)(:\\d{1,5})?");
    private static final List<String> METHOD_OVERRIDES =
            List.of("x-http-method-override", "x-http-method", "x-method-override");
    private static final List<String> HOP_BY_HOP_HEADERS =
            List.of("connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade", "http2-settings");

    private RequestNormalizer() {}

    /** Normalizes the request in place, and returns the attempt for the policy to evaluate. */
    static ConnectionAttempt normalize(HttpRequest request, Destination destination) throws DeniedException {
        if (request.decoderResult().isFailure()) {
            throw DeniedException.ambiguous("the request is malformed: "
                    + request.decoderResult().cause().getMessage());
        }
        if (request.method().name().equalsIgnoreCase("CONNECT")) {
            throw DeniedException.ambiguous(
                    "CONNECT isn't carried; connect straight to the host, with no proxy setting");
        }
        checkFraming(request);
        String target = escapeTarget(request.uri());
        var authorities = new ArrayList<>(request.headers().getAll(HttpHeaderNames.HOST));
        if (authorities.size() > 1) {
            throw DeniedException.ambiguous("the request has more than one Host");
        }
        Matcher absolute = ABSOLUTE_URL.matcher(target);
        if (absolute.matches() && absolute.group(1).equalsIgnoreCase(destination.httpScheme())) {
            authorities.add(absolute.group(2));
            target = absolute.group(3).startsWith("/") ? absolute.group(3) : "/" + absolute.group(3);
        }
        if (!target.startsWith("/") && !(target.equals("*") && request.method().equals(HttpMethod.OPTIONS))) {
            throw DeniedException.ambiguous(
                    "the request's target is neither a path nor a URL of this connection's scheme");
        }
        HostName host = normalizeHost(request.headers(), authorities, destination);
        request.setUri(target);
        return destination.httpAttempt(host.isAddress() ? null : host, methods(request), new RequestPath(path(target)));
    }

    /** Describes a request that couldn't be normalized, for the egress log only. */
    static ConnectionAttempt attemptForLog(HttpRequest request, Destination destination) {
        return request.decoderResult().isFailure()
                ? destination.attempt(ConnectionAttempt.Kind.CONTACT)
                : destination.httpAttempt(
                        destination.name(), List.of(request.method().name()), new RequestPath(path(request.uri())));
    }

    static boolean isWebSocket(HttpMessage message) {
        return message.headers().containsValue(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true);
    }

    /** Keeps only an upgrade to WebSocket. Any other upgrade would let later requests bypass the policy. */
    static void removeHopByHopHeaders(HttpMessage message, boolean webSocket) {
        HttpHeaders headers = message.headers();
        HOP_BY_HOP_HEADERS.forEach(headers::remove);
        for (var extension : HttpConversionUtil.ExtensionHeaderNames.values()) {
            headers.remove(extension.text());
        }
        if (webSocket) {
            headers.set("Connection", "Upgrade").set("Upgrade", "websocket");
        }
        message.setProtocolVersion(HttpVersion.HTTP_1_1);
    }

    /** Whether Netty adds a header of this name when it converts a message of HTTP/2. */
    static boolean isHttp2Extension(String name) {
        return Stream.of(HttpConversionUtil.ExtensionHeaderNames.values())
                .anyMatch(extension -> extension.text().contentEqualsIgnoreCase(name));
    }

    static boolean hasPlainFraming(HttpMessage message) {
        List<String> codings = message.headers().getAll(HttpHeaderNames.TRANSFER_ENCODING);
        return codings.isEmpty() || (codings.size() == 1 && codings.getFirst().equalsIgnoreCase("chunked"));
    }

    private static void checkFraming(HttpRequest request) throws DeniedException {
        HttpVersion version = request.protocolVersion();
        if (!version.equals(HttpVersion.HTTP_1_1) && !version.equals(HttpVersion.HTTP_1_0)) {
            throw DeniedException.ambiguous("the request isn't HTTP/1.0 or HTTP/1.1");
        }
        boolean chunked = request.headers().contains(HttpHeaderNames.TRANSFER_ENCODING);
        // If a request has Sec-WebSocket-Key1, from an old WebSocket draft, Netty reads a body that no header declares.
        if (!hasPlainFraming(request)
                || request.headers().contains(HttpHeaderNames.SEC_WEBSOCKET_KEY1)
                || (chunked && (version.equals(HttpVersion.HTTP_1_0) || HttpUtil.isContentLengthSet(request)))) {
            throw DeniedException.ambiguous("the body's length is unclear; send one Content-Length, or chunks alone");
        }
    }

    private static HostName normalizeHost(HttpHeaders headers, List<String> authorities, Destination destination)
            throws DeniedException {
        HostName connected = requireNonNullElse(destination.name(), destination.address());
        HostName requested = null;
        String port = destination.isOnWebPort() ? "" : ":" + destination.port();
        if (authorities.equals(List.of(connected.text()))) {
            // This is by far the most common case, and needs no rewriting.
            return connected;
        }
        for (String authority : authorities) {
            Matcher parts = AUTHORITY.matcher(authority);
            HostName host = parts.matches() ? HostName.parse(parts.group(1)).orElse(null) : null;
            if (host == null || (requested != null && !requested.equals(host))) {
                throw DeniedException.ambiguous("the request's Host is invalid, or differs from its URL's");
            }
            requested = host;
            port = requireNonNullElse(parts.group(2), "");
        }
        HostName host = requireNonNullElse(requested, connected);
        if (destination.tls() && !host.equals(connected)) {
            String sni = destination.name() == null ? "gave no name (SNI)" : "named " + connected;
            throw DeniedException.ambiguous("the request is for %s, but its TLS hello %s".formatted(host, sni));
        }
        if (host.isAddress() && !host.equals(destination.address())) {
            throw DeniedException.ambiguous("the request is for %s, but was sent to another address".formatted(host));
        }
        headers.set("Host", host + port);
        return host;
    }

    private static List<String> methods(HttpRequest request) {
        var methods = new ArrayList<>(List.of(request.method().name()));
        METHOD_OVERRIDES.forEach(header -> methods.addAll(request.headers().getAll(header)));
        methods.replaceAll(method -> method.strip().toUpperCase(Locale.ROOT));
        return methods;
    }

    /** Percent-encodes bytes above 127, which Netty's decoder reads as Latin-1 but its encoder would write as UTF-8. */
    private static String escapeTarget(String target) throws DeniedException {
        var escaped = new StringBuilder();
        for (int i = 0; i < target.length(); i++) {
            char character = target.charAt(i);
            if (character <= ' ' || character == '#' || character == 0x7f) {
                throw DeniedException.ambiguous("the request's target holds a space, a control character or #");
            }
            escaped.append(character < 0x80 ? String.valueOf(character) : "%%%02X".formatted(character & 0xff));
        }
        return escaped.toString();
    }

    private static String path(String target) {
        int query = target.indexOf('?');
        return query < 0 ? target : target.substring(0, query);
    }
}
