package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.secret.Credential;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import java.util.ArrayList;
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

    /** Adds each credential that is bound to this request, and returns the names of those that it added. */
    static List<String> inject(List<Credential> credentials, ConnectionAttempt attempt, HttpRequest request) {
        var injected = new ArrayList<String>();
        for (Credential credential : credentials) {
            if (credential.isBoundTo(attempt) && injectOne(credential, request)) {
                injected.add(credential.name());
            }
        }
        return injected;
    }

    private static boolean injectOne(Credential credential, HttpRequest request) {
        Optional<Map.Entry<String, String>> header = credential.header();
        if (header.isPresent()) {
            request.headers().set(header.get().getKey(), header.get().getValue());
            return true;
        }
        String target = credential.replacePlaceholderInUrl(request.uri());
        boolean changed = !target.equals(request.uri());
        request.setUri(target);
        for (String name : List.copyOf(request.headers().names())) {
            List<String> values = request.headers().getAll(name);
            List<String> replaced = values.stream()
                    .map(value -> replacePlaceholder(credential, value))
                    .toList();
            if (!replaced.equals(values) && !HttpHeaderNames.HOST.contentEqualsIgnoreCase(name)) {
                request.headers().set(name, replaced);
                changed = true;
            }
        }
        return changed;
    }

    /** Also looks inside Basic authentication, where git and curl encode the password in base64. */
    private static String replacePlaceholder(Credential credential, String value) {
        Matcher basic = BASIC_AUTH.matcher(value);
        if (!basic.matches()) {
            return credential.replacePlaceholder(value);
        }
        String login = new String(Base64.getDecoder().decode(basic.group(1)), ISO_8859_1);
        String replaced = credential.replacePlaceholder(login);
        return replaced.equals(login)
                ? value
                : "Basic " + Base64.getEncoder().encodeToString(replaced.getBytes(ISO_8859_1));
    }
}
