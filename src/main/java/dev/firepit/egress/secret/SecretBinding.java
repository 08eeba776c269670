package dev.firepit.egress.secret;

import static dev.firepit.base.error.FirepitException.invalid;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which requests carry a secret, and how. Without {@code basicUser}, {@code header} or {@code env}, it is sent as a
 * bearer token.
 *
 * @param hosts rules for the requests that carry it; if empty, only a sandbox's header rule sends it, to any host
 * @param basicUser send it as this user's password
 * @param header set this header, written {@code Name: text}, with the secret in place of {@link #VALUE_MARKER}
 * @param env give the guest a placeholder in this variable, and replace the placeholder in requests' headers
 * @param inUrl replace the placeholder in the path and query too
 * @param expiresAt when the gateway stops sending it, in milliseconds since the epoch
 * @param oauth this, {@code githubApp} or {@code aws} is set if the gateway mints what it sends
 */
@RegisterForReflection
public record SecretBinding(
        List<String> hosts,
        @Nullable String basicUser,
        @Nullable String header,
        @Nullable String env,
        boolean inUrl,
        @Nullable Long expiresAt,
        @Nullable OAuthClient oauth,
        @Nullable GitHubApp githubApp,
        @Nullable AwsAccess aws) {
    /** What a secret holds. Each is named as the field of the API that gives it. */
    public enum Kind {
        VALUE("value"),
        OAUTH("oauth"),
        GITHUB_APP("githubApp"),
        AWS("aws");

        private final String wireName;

        Kind(String wireName) {
            this.wireName = wireName;
        }

        public String wireName() {
            return wireName;
        }
    }

    static final String VALUE_MARKER = "{secret}";

    private static final Set<String> RESERVED_HEADERS = Set.of(
            "host",
            "content-length",
            "transfer-encoding",
            "connection",
            "upgrade",
            "te",
            "trailer",
            "expect",
            "accept-encoding");

    public SecretBinding {
        RuleIndex rules = RuleIndex.parseWithoutPassthrough("hosts", hosts);
        if (rules.all().stream().anyMatch(Rule::isForAnyHost)) {
            throw invalid("hosts", "name the hosts that may get the secret; * would let a guest send it to its own");
        }
        hosts = rules.texts();
        if (Stream.of(basicUser != null, header != null, env != null)
                        .filter(given -> given)
                        .count()
                > 1) {
            throw invalid("header", "basicUser, header and env are three ways to send it; give one at most");
        }
        if (basicUser != null && !basicUser.matches("[ -9;-~]{0,256}")) {
            throw invalid("basicUser", "must be printable ASCII with no colon");
        }
        if (header != null) {
            checkHeader(header);
        }
        if (env != null && !env.matches("[A-Za-z_][A-Za-z0-9_]{0,127}")) {
            throw invalid("env", "must be a variable's name, such as API_KEY");
        }
        if (inUrl && env == null) {
            throw invalid("inUrl", "is about the placeholder; give env too");
        }
        if (githubApp != null && (basicUser != null || header != null || inUrl)) {
            throw invalid("githubApp", "is sent as GitHub expects it; leave out basicUser, header and inUrl");
        }
        if (aws != null && (basicUser != null || header != null || env != null)) {
            throw invalid("aws", "only signs requests; leave out basicUser, header and env");
        }
    }

    /** A fixed value that is sent as a bearer token. */
    public static SecretBinding bearer(List<String> hosts) {
        return new SecretBinding(hosts, null, null, null, false, null, null, null, null);
    }

    public Kind kind() {
        if (oauth != null) {
            return Kind.OAUTH;
        }
        if (githubApp != null) {
            return Kind.GITHUB_APP;
        }
        return aws != null ? Kind.AWS : Kind.VALUE;
    }

    /** Whether it is for a fixed value that never expires. */
    boolean plain() {
        return kind() == Kind.VALUE && expiresAt == null;
    }

    Optional<String> tokenUrl() {
        return Optional.ofNullable(oauth)
                .map(OAuthClient::tokenUrl)
                .or(() -> Optional.ofNullable(githubApp).map(GitHubApp::tokenUrl));
    }

    public @Nullable Instant expiry() {
        return expiresAt == null ? null : Instant.ofEpochMilli(expiresAt);
    }

    public boolean hasExpired(long now) {
        return expiresAt != null && now >= expiresAt;
    }

    public SecretBinding expiringAt(@Nullable Instant time) {
        return new SecretBinding(hosts, basicUser, header, env, inUrl, Columns.millis(time), oauth, githubApp, aws);
    }

    private static void checkHeader(String header) {
        if (!header.matches("[A-Za-z0-9_-]{1,128}:[ -~]{1,1024}") || !header.contains(VALUE_MARKER)) {
            throw invalid("header", "must read as 'X-Api-Key: %s' does, in printable ASCII".formatted(VALUE_MARKER));
        }
        checkHeaderName("header", header.substring(0, header.indexOf(':')));
    }

    static void checkHeaderName(String field, String name) {
        if (!name.matches("[A-Za-z0-9_.-]{1,128}") || RESERVED_HEADERS.contains(name.toLowerCase(Locale.ROOT))) {
            throw invalid(field, "'%s' is no header's name, or one that the gateway writes itself".formatted(name));
        }
    }
}
