package dev.firepit.http.ingress;

import io.netty.handler.codec.http.cookie.CookieHeaderNames.SameSite;
import io.netty.handler.codec.http.cookie.DefaultCookie;
import io.netty.handler.codec.http.cookie.ServerCookieEncoder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The cookie in which a browser keeps a preview link's token, for the one host name of the link's port. */
final class PreviewCookie {
    private static final String NAME = "firepit-preview";

    /** The prefix keeps other sandboxes' pages from setting this cookie for the whole domain. It needs HTTPS. */
    private static final String SECURE_NAME = "__Host-" + NAME;

    private static final Pattern OURS = Pattern.compile("(%s|%s)=".formatted(NAME, SECURE_NAME));

    /** The cookie outlasts its link, so that a late visitor can be told that the link has expired. */
    private static final Duration KEPT_AFTER_EXPIRY = Duration.ofDays(7);

    private PreviewCookie() {}

    /** The value of a Set-Cookie header. */
    static String set(String token, Instant expiresAt, boolean secure) {
        var cookie = new DefaultCookie(secure ? SECURE_NAME : NAME, token);
        cookie.setPath("/");
        cookie.setHttpOnly(true);
        cookie.setSecure(secure);
        cookie.setSameSite(SameSite.Lax);
        cookie.setMaxAge(Duration.between(Instant.now(), expiresAt)
                .plus(KEPT_AFTER_EXPIRY)
                .toSeconds());
        return ServerCookieEncoder.STRICT.encode(cookie);
    }

    /** The tokens in a request's Cookie headers. */
    static List<String> tokens(List<String> headers) {
        return pairs(headers)
                .filter(PreviewCookie::isOurs)
                .map(pair -> pair.substring(pair.indexOf('=') + 1))
                .toList();
    }

    /** The other cookies, just as they came, as the value of one Cookie header. HTTP/2 may send each apart. */
    static String others(List<String> headers) {
        return String.join("; ", pairs(headers).filter(pair -> !isOurs(pair)).toList());
    }

    private static Stream<String> pairs(List<String> headers) {
        return headers.stream()
                .flatMap(header -> Stream.of(header.split(";", -1)))
                .map(String::strip)
                .filter(pair -> !pair.isEmpty());
    }

    private static boolean isOurs(String pair) {
        return OURS.matcher(pair).lookingAt();
    }
}
