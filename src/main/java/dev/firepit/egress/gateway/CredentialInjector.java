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
    private static final Pattern BASIC =
            Pattern.compile("(?i)basic +((?:[a-z0-9+/]{4})*+(?:[a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?)");

    private CredentialInjector() {}

    /** Returns the names of those that went in. */
    static List<String> apply(List<Credential> secrets, ConnectionAttempt attempt, HttpRequest request) {
        var carried = new ArrayList<String>();
        for (Credential secret : secrets) {
            if (secret.isBoundTo(attempt) && put(secret, request)) {
                carried.add(secret.name());
            }
        }
        return carried;
    }

    private static boolean put(Credential secret, HttpRequest request) {
        Optional<Map.Entry<String, String>> header = secret.header();
        if (header.isPresent()) {
            request.headers().set(header.get().getKey(), header.get().getValue());
            return true;
        }
        String target = secret.swapInUrl(request.uri());
        boolean swapped = !target.equals(request.uri());
        request.setUri(target);
        for (String name : List.copyOf(request.headers().names())) {
            List<String> values = request.headers().getAll(name);
            List<String> filled =
                    values.stream().map(value -> swap(secret, value)).toList();
            if (!filled.equals(values) && !HttpHeaderNames.HOST.contentEqualsIgnoreCase(name)) {
                request.headers().set(name, filled);
                swapped = true;
            }
        }
        return swapped;
    }

    /** Git and curl hide a password in base64. */
    private static String swap(Credential secret, String value) {
        Matcher basic = BASIC.matcher(value);
        if (!basic.matches()) {
            return secret.swap(value);
        }
        String login = new String(Base64.getDecoder().decode(basic.group(1)), ISO_8859_1);
        String filled = secret.swap(login);
        return filled.equals(login)
                ? value
                : "Basic " + Base64.getEncoder().encodeToString(filled.getBytes(ISO_8859_1));
    }
}
