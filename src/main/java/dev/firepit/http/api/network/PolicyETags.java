package dev.firepit.http.api.network;

import static jakarta.ws.rs.core.HttpHeaders.ETAG;
import static jakarta.ws.rs.core.HttpHeaders.IF_MATCH;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyEditor;
import io.quarkus.vertx.http.runtime.CurrentVertxRequest;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Carries a policy's version in {@code ETag} and {@code If-Match}, for the request that this thread serves. */
@Singleton
public final class PolicyETags {
    /** The quotes are optional, because a shell readily strips them. */
    private static final Pattern ENTITY_TAG = Pattern.compile("(?<weak>W/)?(\"?)(?<version>[!#-~]+)\\2");

    private final CurrentVertxRequest request;

    PolicyETags(CurrentVertxRequest request) {
        this.request = request;
    }

    /** Returns the policy's document, and sets its version as the response's ETag. */
    public NetworkDocument reply(NetworkPolicy policy) {
        setVersion(policy.version());
        return NetworkDocument.of(policy);
    }

    public void setVersion(String version) {
        request.getCurrent().response().putHeader(ETAG, '"' + version + '"');
    }

    /** The versions that the client is willing to change. As HTTP requires, a weak tag matches none. */
    public Predicate<String> precondition() {
        List<String> headers = request.getCurrent().request().headers().getAll(IF_MATCH);
        if (headers.isEmpty() || headers.equals(List.of("*"))) {
            return PolicyEditor.ANY_VERSION;
        }
        var versions = new ArrayList<String>();
        for (String item : String.join(",", headers).split(",", -1)) {
            Matcher tag = ENTITY_TAG.matcher(item.strip());
            if (!tag.matches()) {
                throw FirepitException.invalid(
                        IF_MATCH, "must hold the ETag that came with the policy, or be left out");
            }
            if (tag.group("weak") == null) {
                versions.add(tag.group("version"));
            }
        }
        return versions::contains;
    }
}
