package dev.firepit.egress.secret;

import static dev.firepit.base.error.ErrorCode.SECRET_NOT_FOUND;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.HostReleases;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.Ids;
import dev.firepit.tenant.OutboundHttp;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Manages tenants' secrets. They are encrypted in the catalog, and {@link SecretCache} holds those that are in use. */
@Singleton
public final class SecretService {
    public static final String PLACEHOLDER_PREFIX = "firepit-placeholder-";

    private static final int MAX_PER_TENANT = 100_000;
    private static final int MAX_HOSTS = 100;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");

    private final SecretTable table;
    private final Vault vault;
    private final SecretSealer sealer;
    private final SecretCache cache;
    private final HostReleases releases;
    /** Not the client itself, which needs the policies, which need this service. */
    private final Provider<OutboundHttp> http;

    private final KeyedLocks<TenantId> writeLocks =
            new KeyedLocks<>(WaitLimit.OPERATION, _ -> "an earlier change to the tenant's secrets");

    SecretService(
            SecretTable table,
            Vault vault,
            SecretSealer sealer,
            SecretCache cache,
            HostReleases releases,
            Provider<OutboundHttp> http) {
        this.table = table;
        this.vault = vault;
        this.sealer = sealer;
        this.cache = cache;
        this.releases = releases;
        this.http = http;
    }

    /**
     * Calls the listener after each change to a tenant's secrets that are in use, before the call that made the change
     * returns.
     */
    public void watch(Consumer<TenantId> listener) {
        cache.watch(listener);
    }

    /**
     * Creates or replaces a secret. The value is required, so that someone who doesn't know it can't bind it to another
     * host.
     */
    public Secret.Summary put(TenantId tenant, String name, SecretBinding binding, SecretValue value) {
        try (var _ = writeLocks.lock(tenant)) {
            return store(tenant, name, binding, value, null);
        }
    }

    /** Creates a secret that is bound to no host, for header rules to refer to. */
    public Secret.Summary create(TenantId tenant, String name, String value, Map<String, String> labels) {
        try (var _ = writeLocks.lock(tenant)) {
            if (read(tenant, name).isPresent()) {
                throw new FirepitException(
                        ErrorCode.NAME_TAKEN, "there is already a secret '%s'; update it".formatted(name));
            }
            return store(tenant, name, SecretBinding.bearer(List.of()), SecretValue.fixed(value), labels);
        }
    }

    /**
     * Replaces a secret's fixed value, refresh token or private key, or the client secret if that is all it has.
     *
     * @param expiresAt the new expiry, or null to keep the old one
     * @param labels the new labels, or null to keep the old ones
     */
    public Secret.Summary rotate(
            TenantId tenant,
            String name,
            String value,
            @Nullable Instant expiresAt,
            @Nullable Map<String, String> labels) {
        try (var _ = writeLocks.lock(tenant)) {
            Secret old = get(tenant, name);
            SecretBinding binding = old.description().binding();
            return store(
                    tenant,
                    name,
                    expiresAt == null ? binding : binding.expiringAt(expiresAt),
                    old.value().rotatedTo(value),
                    labels);
        }
    }

    /** The caller must hold the tenant's write lock. */
    private Secret.Summary store(
            TenantId tenant,
            String name,
            SecretBinding binding,
            SecretValue value,
            @Nullable Map<String, String> labels) {
        Instant now = Instant.ofEpochMilli(System.currentTimeMillis());
        check(tenant, name, binding, now);
        Optional<Secret> replaced = read(tenant, name);
        Optional<Secret.Summary> old = replaced.map(Secret::description);
        if (old.isEmpty() && table.count(tenant) >= MAX_PER_TENANT) {
            throw new FirepitException(
                    ErrorCode.QUOTA_EXCEEDED, "a tenant may have %d secrets; delete one".formatted(MAX_PER_TENANT));
        }
        // The provider may have rotated the refresh token since it was first given, and would revoke the login if the
        // first one were used again. So a repeat of the same secret keeps what has been minted from it.
        boolean keepsToken =
                replaced.filter(secret -> isRepeatOf(secret, binding, value)).isPresent();
        if (!keepsToken
                && replaced.filter(secret -> hasSpent(secret, value.refreshToken()))
                        .isPresent()) {
            throw FirepitException.invalid(
                    "oauth.refreshToken",
                    "the provider has replaced this token, and would revoke the login if it were used again; give a new one");
        }
        var description = new Secret.Summary(
                name,
                binding,
                // Running programs hold the placeholder, so it outlives a rotation.
                old.map(Secret.Summary::placeholder)
                        .orElse(PLACEHOLDER_PREFIX + HexFormat.of().formatHex(vault.randomBytes(12))),
                old.map(Secret.Summary::version).orElse(0) + 1,
                labels != null
                        ? Map.copyOf(labels)
                        : old.map(Secret.Summary::labels).orElse(Map.of()),
                old.map(Secret.Summary::createdAt).orElse(now),
                now,
                keepsToken ? old.orElseThrow().renewal() : RenewalStatus.NEW);
        table.put(
                new SecretTable.Row(
                        tenant,
                        name,
                        Ids.next(),
                        Columns.json(binding),
                        description.placeholder(),
                        sealer.sealValue(tenant, name, binding, value),
                        description.version(),
                        description.labels(),
                        description.createdAt(),
                        now),
                keepsToken);
        return description;
    }

    private static boolean hasSpent(Secret old, @Nullable String refreshToken) {
        return refreshToken != null
                && refreshToken.equals(old.value().refreshToken())
                && !refreshToken.equals(old.refreshToken());
    }

    private static boolean isRepeatOf(Secret old, SecretBinding binding, SecretValue value) {
        return old.value().equals(value)
                && old.description().binding().expiringAt(null).equals(binding.expiringAt(null));
    }

    private void check(TenantId tenant, String name, SecretBinding binding, Instant now) {
        if (!NAME.matcher(name).matches()) {
            throw FirepitException.invalid("name", "must be 1 to 64 letters, digits, dots, hyphens or underscores");
        }
        if (binding.hosts().size() > MAX_HOSTS) {
            throw FirepitException.invalid("hosts", "may have %d rules at most".formatted(MAX_HOSTS));
        }
        if (binding.hasExpired(now.toEpochMilli())) {
            throw FirepitException.invalid(
                    "expiresAt", "%s has passed; give a time in the future".formatted(binding.expiry()));
        }
        binding.tokenUrl().ifPresent(url -> {
            String field = binding.oauth() != null ? "oauth.tokenUrl" : "githubApp.apiUrl";
            if (!http.get().checkUrl(tenant, field, url).getScheme().equals("https")) {
                throw FirepitException.invalid(field, "must begin with https://, since secrets are sent to it");
            }
        });
        if (!binding.plain()) {
            releases.requireAllUpgraded("minted or expiring secrets");
        }
    }

    /**
     * Deletes a secret. That revokes every grant of it, wherever it is stored, because grants refer to the secret's id.
     */
    public void delete(TenantId tenant, String name) {
        try (var _ = writeLocks.lock(tenant)) {
            if (table.find(tenant, Set.of(name)).isEmpty()) {
                throw notFound(name);
            }
            table.delete(tenant, name);
        }
    }

    /** Finds a secret that is about to be granted. */
    public Optional<Secret> find(TenantId tenant, String name) {
        return cache.entries(tenant, Set.of(name)).values().iterator().next().current();
    }

    /**
     * Follows the secrets of these grants, each a name with an id. The supplier never blocks, and returns them as they are
     * now, in order. It leaves one out once it is deleted, even if another has taken its name.
     */
    public Supplier<List<Secret>> follow(TenantId tenant, Map<String, String> grants) {
        Map<String, SecretCache.Entry> entries = cache.entries(tenant, grants.keySet());
        return () -> {
            var granted = new ArrayList<Secret>(grants.size());
            grants.forEach((name, id) -> Optional.ofNullable(entries.get(name))
                    .flatMap(SecretCache.Entry::current)
                    .filter(secret -> secret.id().equals(id))
                    .ifPresent(granted::add));
            return granted;
        };
    }

    /**
     * The ids by which to grant these names, reserving one for a secret that is yet to be made. Skips invalid names.
     */
    Map<String, String> idsToGrant(TenantId tenant, Set<String> names) {
        var ids = new HashMap<String, String>();
        cache.entries(tenant, names)
                .forEach((name, entry) -> entry.current().ifPresent(secret -> ids.put(name, secret.id())));
        Set<String> missing = names.stream()
                .filter(name -> !ids.containsKey(name) && NAME.matcher(name).matches())
                .collect(Collectors.toSet());
        if (!missing.isEmpty()) {
            ids.putAll(table.reserveIds(tenant, missing));
        }
        return ids;
    }

    /** Reads a secret from the catalog. */
    Optional<Secret> read(TenantId tenant, String name) {
        return Optional.ofNullable(table.find(tenant, Set.of(name)).get(name)).flatMap(sealer::open);
    }

    Secret get(TenantId tenant, String name) {
        return read(tenant, name).orElseThrow(() -> notFound(name));
    }

    public Secret.Summary describe(TenantId tenant, String name) {
        return get(tenant, name).description();
    }

    public Optional<Secret.Summary> describeIfPresent(TenantId tenant, String name) {
        return read(tenant, name).map(Secret::description);
    }

    public Optional<Secret.Summary> findByPlaceholder(TenantId tenant, String placeholder) {
        return table.findByPlaceholder(tenant, placeholder)
                .flatMap(sealer::open)
                .map(Secret::description);
    }

    private static FirepitException notFound(String name) {
        return new FirepitException(SECRET_NOT_FOUND, notFoundMessage(name));
    }

    public static String notFoundMessage(String name) {
        return "there is no secret '%s'; `%s` lists those that exist".formatted(name, Hint.command("secret ls"));
    }

    /** Returns a page of the tenant's secrets, sorted by name. Its cursor is a name. */
    public Page<Secret.Summary> list(TenantId tenant, String after, int limit) {
        Page<SecretTable.Stored> rows = Page.fetch(
                Optional.empty(),
                limit,
                (_, count) -> table.after(tenant, after, count),
                stored -> stored.row().name());
        return new Page<>(
                rows.items().stream()
                        .flatMap(stored -> sealer.open(stored).stream())
                        .map(Secret::description)
                        .toList(),
                rows.next());
    }
}
