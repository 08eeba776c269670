package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.secret.Credential;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts secrets into a request that is about to go over verified TLS. */
final class CredentialInjector {
    private static final Pattern BASIC_AUTH =
            Pattern.compile("(?i)basic +((?:[a-z0-9+/]{4})*+(?:[a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?)");

    private CredentialInjector() {}

    /** Whether the credential has a header of its own, or the request holds its placeholder where that is replaced. */
    static boolean hasPlaceFor(Credential credential, HttpRequest request) {
        String placeholder = credential.placeholder().orElse(null);
        if (placeholder == null || (credential.goesInUrl() && request.uri().contains(placeholder))) {
            return true;
        }
        for (Map.Entry<String, String> header : request.headers()) {
            if (!HttpHeaderNames.HOST.contentEqualsIgnoreCase(header.getKey())
                    && basicLogin(header.getValue()).orElse(header.getValue()).contains(placeholder)) {
                return true;
            }
        }
        return false;
    }

    static void inject(Credential credential, ConnectionAttempt attempt, HttpRequest request) {
        if (credential.placeholder().isEmpty()) {
            Map.Entry<String, String> header = credential.header(attempt);
            request.headers().set(header.getKey(), header.getValue());
            return;
        }
        request.setUri(credential.replacePlaceholderInUrl(request.uri()));
        for (String name : List.copyOf(request.headers().names())) {
            List<String> values = request.headers().getAll(name);
            List<String> replaced = values.stream()
                    .map(value -> replacePlaceholder(credential, value))
                    .toList();
            if (!replaced.equals(values) && !HttpHeaderNames.HOST.contentEqualsIgnoreCase(name)) {
                request.headers().set(name, replaced);
            }
        }
    }

    /** Also looks inside Basic authentication, where git and curl encode the password in base64. */
    private static String replacePlaceholder(Credential credential, String value) {
        Optional<String> login = basicLogin(value);
        if (login.isEmpty()) {
            return credential.replacePlaceholder(value);
        }
        String replaced = credential.replacePlaceholder(login.get());
        return replaced.equals(login.get())
                ? value
                : "Basic " + Base64.getEncoder().encodeToString(replaced.getBytes(ISO_8859_1));
    }

    private static Optional<String> basicLogin(String value) {
        Matcher basic = BASIC_AUTH.matcher(value);
        return basic.matches()
                ? Optional.of(new String(Base64.getDecoder().decode(basic.group(1)), ISO_8859_1))
                : Optional.empty();
    }
}
