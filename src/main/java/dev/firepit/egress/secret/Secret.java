package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.RuleIndex;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A secret with its value and its minted token, as the catalog held them at one moment. It isn't a record, so that no
 * log line or document can print the value by accident.
 */
public final class Secret implements Credential {
    /** The paths of git's HTTP protocols and of Git LFS. */
    private static final Pattern GIT_PATH =
            Pattern.compile("/[^/]+/[^/]+/(info/refs|git-upload-pack|git-receive-pack|info/lfs/.*)");

    /** Users see these names, so they must not change. */
    public enum State {
        READY,
        /** The last renewal failed, and it will be tried again. */
        FAILING,
        NEEDS_AUTHORIZATION,
        EXPIRED;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** All that may be shown of a secret. */
    public record Summary(
            String name,
            SecretBinding binding,
            String placeholder,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt,
            RenewalStatus renewal) {
        public State state() {
            if (binding.hasExpired(System.currentTimeMillis())) {
                return State.EXPIRED;
            }
            if (renewal.needsAuthorization()) {
                return State.NEEDS_AUTHORIZATION;
            }
            return renewal.failure() == null ? State.READY : State.FAILING;
        }
    }

    private final SecretTable.Stored stored;
    private final Summary description;
    private final RuleIndex hosts;
    private final SecretValue value;
    private final MintedToken token;
    private final List<Secret> self = List.of(this);
    private final @Nullable TokenEndpoint endpoint;
    private final AtomicBoolean rejected = new AtomicBoolean();
    private volatile @Nullable List<String> encodings;

    Secret(SecretTable.Stored stored, Summary description, SecretValue value, MintedToken token) {
        this.stored = stored;
        this.description = description;
        this.hosts = RuleIndex.parse("hosts", description.binding.hosts());
        this.value = value;
        this.token = token;
        endpoint = description
                .binding
                .tokenUrl()
                .map(url -> new TokenEndpoint(description, url))
                .orElse(null);
    }

    /**
     * The id that grants refer to. It survives a rotation, but a secret that is deleted and created again gets a new
     * one.
     */
    public String id() {
        return stored.row().id();
    }

    public Summary description() {
        return description;
    }

    @Override
    public String name() {
        return description.name;
    }

    /** The URL at which the gateway renews this secret's token, if it has one. */
    public @Nullable TokenEndpoint tokenEndpoint() {
        return endpoint;
    }

    /** The variables that a guest gets in place of the secret. */
    public Map<String, String> environment() {
        String placeholder = description.placeholder;
        if (description.binding.aws() != null) {
            return Map.of("AWS_ACCESS_KEY_ID", placeholder, "AWS_SECRET_ACCESS_KEY", placeholder);
        }
        String variable = description.binding.env();
        return variable == null ? Map.of() : Map.of(variable, placeholder);
    }

    @Override
    public List<Secret> secrets() {
        return self;
    }

    @Override
    public boolean isBoundTo(ConnectionAttempt attempt) {
        return hosts.find(attempt.host(), rule -> rule.allows(attempt)).isPresent();
    }

    @Override
    public Optional<String> placeholder() {
        SecretBinding binding = description.binding;
        return binding.env() == null || binding.githubApp() != null
                ? Optional.empty()
                : Optional.of(description.placeholder);
    }

    @Override
    public Map.Entry<String, String> header(ConnectionAttempt attempt) {
        SecretBinding binding = description.binding;
        String template = binding.header();
        if (template != null) {
            String[] parts = template.split(":", 2);
            return Map.entry(parts[0], parts[1].strip().replace(SecretBinding.VALUE_MARKER, text()));
        }
        // GitHub takes a token from git only as a password.
        String user = binding.githubApp() != null && isFromGit(attempt) ? "x-access-token" : binding.basicUser();
        return Map.entry("Authorization", user == null ? "Bearer " + text() : "Basic " + base64(user + ":" + text()));
    }

    private static boolean isFromGit(ConnectionAttempt attempt) {
        return GIT_PATH.matcher(requireNonNull(attempt.path()).text()).matches();
    }

    @Override
    public String replacePlaceholder(String text) {
        return text.replace(description.placeholder, text());
    }

    @Override
    public boolean goesInUrl() {
        return description.binding.inUrl();
    }

    @Override
    public String replacePlaceholderInUrl(String target) {
        return goesInUrl() ? target.replace(description.placeholder, SecretEncodings.inUrl(text())) : target;
    }

    /** A private key isn't among these, since it never leaves the host. */
    @Override
    public List<String> encodings() {
        List<String> known = encodings;
        if (known == null) {
            known = Stream.of(
                            value.text(),
                            value.clientSecret(),
                            refreshToken(),
                            value.secretAccessKey(),
                            value.sessionToken(),
                            token.accessToken(),
                            token.previousAccessToken())
                    .filter(Objects::nonNull)
                    .flatMap(text -> SecretEncodings.of(text).stream())
                    .toList();
            if (value.sessionToken() != null) {
                known = Stream.concat(known.stream(), SecretEncodings.inSpacedHex(value.sessionToken()).stream())
                        .toList();
            }
            encodings = known;
        }
        return known;
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(US_ASCII));
    }

    /** Whether a request may carry this secret now, with no renewal to start or to wait for. */
    public boolean isFresh(long now) {
        return !description.binding.hasExpired(now)
                && (endpoint == null || (hasToken() && now < description.renewal.dueAt() && !rejected.get()));
    }

    /** Whether there is something to send: always for a fixed secret, and for a minted one once it has a token. */
    public boolean hasText() {
        return value.text() != null || hasToken();
    }

    private boolean hasToken() {
        return token.accessToken() != null && !description.renewal.needsAuthorization();
    }

    /** The fixed value or the access token. Call it only if {@link #hasText}. */
    String text() {
        return requireNonNull(value.text() != null ? value.text() : token.accessToken());
    }

    @Nullable
    String refreshToken() {
        return token.refreshToken() != null ? token.refreshToken() : value.refreshToken();
    }

    /** Set on this host from the moment a server answers the token with a 401, until a renewal has replaced this. */
    AtomicBoolean rejected() {
        return rejected;
    }

    TenantId tenant() {
        return stored.row().tenant();
    }

    SecretTable.Stored stored() {
        return stored;
    }

    SecretValue value() {
        return value;
    }

    MintedToken token() {
        return token;
    }

    /**
     * Whether a header rule may send this secret with the attempt. A secret without hosts may go to any host. An AWS key
     * only ever signs.
     */
    boolean mayGoTo(ConnectionAttempt attempt) {
        return description.binding.aws() == null && (hosts.all().isEmpty() || isBoundTo(attempt));
    }
}
