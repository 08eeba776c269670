package dev.firepit.tenant.keys;

import static dev.firepit.base.error.ErrorCode.KEY_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.KeyTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.Scope;
import jakarta.inject.Singleton;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Creates, finds and revokes API keys. The catalog holds only their digests. All keys are cached in memory, so finding
 * one never blocks.
 */
@Singleton
public final class ApiKeyService {
    /** The id and the name of the key that the settings give. */
    private static final String CONFIGURED_KEY_ID = "configured";

    private static final int MAX_PER_TENANT = 1000;
    private static final int ENDING_LENGTH = 4;

    /** A new key with its value, which is never available again. */
    public record CreatedKey(ApiKey key, String value) {}

    private final KeyTable table;
    private final String ownDigest;
    private volatile Map<String, ApiKey> byDigest = Map.of();
    private volatile Map<String, ApiKey> byId = Map.of();

    ApiKeyService(KeyTable table, OperatorKey operator, ChangeNotifier changes) {
        this.table = table;
        String given = digest(operator.admin());
        // A client command that starts a server passes on its own environment. A tenant's key in that environment must
        // not become the operator's key.
        boolean belongsToTenant =
                table.all().stream().anyMatch(row -> row.digest().equals(given));
        ownDigest = belongsToTenant ? digest(operator.readOrCreateFile()) : given;
        changes.subscribe(ChangeNotifier.Topic.ACCESS, this::load);
    }

    /** In a fleet, each host's configured key works at all of them. */
    private void load() {
        var keys = new HashMap<String, ApiKey>();
        for (KeyTable.Row row : table.all()) {
            DamagedRows.readOrLog("key " + row.id(), () -> ApiKey.of(row))
                    .ifPresent(key -> keys.put(row.digest(), key));
        }
        var configured = new ApiKey(
                CONFIGURED_KEY_ID,
                TenantId.DEFAULT,
                CONFIGURED_KEY_ID,
                Scope.ADMIN,
                "",
                null,
                Instant.EPOCH,
                null,
                null);
        table.hostKeyDigests().forEach(digest -> keys.put(digest, configured));
        keys.put(ownDigest, configured);
        byId = keys.values().stream().distinct().collect(Collectors.toMap(ApiKey::id, key -> key));
        byDigest = keys;
    }

    /** Returns the digest of this host's operator key. */
    public String ownDigest() {
        return ownDigest;
    }

    /** Older E2B SDKs insist on this format. With 160 random bits, an unsalted digest is safe from brute force. */
    static String generate() {
        var secret = new byte[20];
        new SecureRandom().nextBytes(secret);
        return "e2b_" + HexFormat.of().formatHex(secret);
    }

    /** Finds a key by its value. The key may be expired or revoked. */
    public Optional<ApiKey> find(String value) {
        return Optional.ofNullable(byDigest.get(digest(value)));
    }

    public boolean isStillValid(ApiKey key) {
        return Optional.ofNullable(byId.get(key.id()))
                .filter(now -> now.invalidReason().isEmpty())
                .isPresent();
    }

    /** A new key never outlives the one that made it. */
    public synchronized CreatedKey create(
            Caller creator, String name, Scope scope, @Nullable String network, Optional<Duration> lifetime) {
        if (name.isBlank() || name.length() > 128 || name.codePoints().anyMatch(ApiKeyService::isUnprintable)) {
            throw FirepitException.invalid("name", "must have 1 to 128 printable characters");
        }
        TenantId tenant = creator.tenant().id();
        makeRoom(tenant);
        Instant now = Instant.ofEpochMilli(System.currentTimeMillis());
        Instant expiry = Stream.concat(
                        lifetime.map(now::plus).stream(),
                        Stream.ofNullable(creator.key().expiresAt()))
                .min(Comparator.naturalOrder())
                .orElse(null);
        String value = generate();
        var row = new KeyTable.Row(
                Ids.next(),
                tenant,
                name,
                scope.wireName(),
                digest(value),
                value.substring(value.length() - ENDING_LENGTH),
                network,
                now,
                expiry,
                null);
        table.insert(row);
        RequestContext.recordCreated(row.id());
        return new CreatedKey(ApiKey.of(row), value);
    }

    private static boolean isUnprintable(int character) {
        return Character.isISOControl(character) || Character.getType(character) == Character.SURROGATE;
    }

    /** If the tenant is at its limit of keys, deletes its oldest expired or revoked one. */
    private void makeRoom(TenantId tenant) {
        List<ApiKey> existing = list(tenant);
        if (existing.size() >= MAX_PER_TENANT) {
            ApiKey invalid = existing.stream()
                    .filter(key -> key.invalidReason().isPresent())
                    .findFirst()
                    .orElseThrow(() -> new FirepitException(
                            QUOTA_EXCEEDED, "a tenant may have %d keys; revoke one".formatted(MAX_PER_TENANT)));
            table.delete(invalid.id());
        }
    }

    /** Lists the tenant's keys, oldest first, including expired and revoked ones. */
    public List<ApiKey> list(TenantId tenant) {
        return byDigest.values().stream()
                .filter(key -> key.tenant().equals(tenant) && !key.id().equals(CONFIGURED_KEY_ID))
                .sorted(Comparator.comparing(ApiKey::id))
                .toList();
    }

    /** Returns the tenant's key with this id. The key may be expired or revoked. */
    public ApiKey get(TenantId tenant, String id) {
        return list(tenant).stream()
                .filter(candidate -> candidate.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new FirepitException(
                        KEY_NOT_FOUND,
                        "there is no key '%s'; `%s` lists those that exist".formatted(id, Hint.command("key ls"))));
    }

    public synchronized void revoke(TenantId tenant, String id) {
        if (get(tenant, id).revokedAt() == null) {
            table.revoke(id, Instant.now());
        }
    }

    private static String digest(String value) {
        return HostFiles.sha256(value.getBytes(UTF_8));
    }
}
