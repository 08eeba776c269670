package dev.firepit.egress.approval;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A held request as a person sees it, before the gateway adds any credential.
 *
 * @param method the method, followed by any that its headers ask a server to use instead, with commas between them
 * @param address where the request would go, if the guest chose an address and named a host as well
 * @param headers each as {@code Name: value}
 * @param body the start of the body, read as UTF-8
 * @param bodyComplete whether {@code body} is all of it
 * @param rule the ask rule that holds it
 * @param alwaysRule an allow rule for its method, host and path, if a rule can express those
 */
@RegisterForReflection
public record ShownRequest(
        String method,
        String scheme,
        String host,
        int port,
        @Nullable String address,
        String path,
        @Nullable String query,
        List<String> headers,
        String body,
        boolean bodyComplete,
        String rule,
        @Nullable String alwaysRule) {
    /** The URL without its query. */
    public String url() {
        boolean usualPort = port == (scheme.equals("https") ? 443 : 80);
        return scheme + "://" + host + (usualPort ? "" : ":" + port) + (path.startsWith("/") ? path : "");
    }
}
