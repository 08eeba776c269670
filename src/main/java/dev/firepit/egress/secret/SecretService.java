package dev.firepit.egress.secret;

import static dev.firepit.base.error.ErrorCode.SECRET_NOT_FOUND;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Manages tenants' secrets. They are encrypted in the catalog and kept decrypted in memory, where the gateway reads
 * them for each request.
 */
@Singleton
public final class SecretService {
    private static final int MAX_PER_TENANT = 1000;
    private static final int MAX_HOSTS = 100;
    private static final int MAX_VALUE_LENGTH = 8192;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");

    private final SecretTable table;
    private final Vault vault;
    private final Map<TenantId, Map<String, Secret>> secrets = new ConcurrentHashMap<>();
    private final List<Consumer<TenantId>> listeners = new CopyOnWriteArrayList<>();

    /** The catalog's rows at the last load, from which the next load tells what has changed. */
    private Set<SecretTable.Row> rows = Set.of();

    SecretService(SecretTable table, Vault vault, ChangeNotifier changes) {
        this.table = table;
        this.vault = vault;
        changes.subscribe(ChangeNotifier.Topic.SECRETS, this::load);
    }

    private void load() {
        Set<SecretTable.Row> now = Set.copyOf(table.all());
        var changed = new HashSet<TenantId>();
        var replaced = new HashSet<Map.Entry<TenantId, String>>();
        for (SecretTable.Row row : now) {
            if (!rows.contains(row)) {
                DamagedRows.readOrLog("secret " + row.name(), () -> decrypt(row))
                        .ifPresentOrElse(
                                secret -> secretsOf(row.tenant()).put(row.name(), secret),
                                () -> secretsOf(row.tenant()).remove(row.name()));
                replaced.add(Map.entry(row.tenant(), row.name()));
                changed.add(row.tenant());
            }
        }
        for (SecretTable.Row row : rows) {
            if (!now.contains(row) && !replaced.contains(Map.entry(row.tenant(), row.name()))) {
                secretsOf(row.tenant()).remove(row.name());
                changed.add(row.tenant());
            }
        }
        rows = now;
        changed.forEach(tenant -> listeners.forEach(listener -> listener.accept(tenant)));
    }

    private Secret decrypt(SecretTable.Row row) {
        var description = new Secret.Summary(
                row.name(),
                StoredJson.ofColumn(row.binding(), SecretBinding.class),
                row.placeholder(),
                row.version(),
                Collections.unmodifiableMap(new TreeMap<>(row.labels())),
                row.createdAt(),
                row.updatedAt());
        byte[] value = vault.open(label(row.tenant(), row.name(), row.binding()), row.sealedValue());
        return new Secret(row.id(), description, new String(value, US_ASCII));
    }

    /** Calls the listener after each change to a tenant's secrets, before the call that made the change returns. */
    public void watch(Consumer<TenantId> listener) {
        listeners.add(listener);
    }

    /**
     * Creates or replaces a secret. The value is required, so that someone who doesn't know it can't bind it to another
     * host.
     */
    public synchronized Secret.Summary put(TenantId tenant, String name, SecretBinding binding, String value) {
        return put(
                tenant,
                name,
                binding,
                value,
                find(tenant, name).map(old -> old.description().labels()).orElse(Map.of()));
    }

    /** Creates a secret that is bound to no host, for header rules to refer to. */
    public synchronized Secret.Summary create(TenantId tenant, String name, String value, Map<String, String> labels) {
        if (find(tenant, name).isPresent()) {
            throw new FirepitException(
                    ErrorCode.NAME_TAKEN, "there is already a secret '%s'; update it".formatted(name));
        }
        return put(tenant, name, new SecretBinding(List.of(), null, null, null, false), value, labels);
    }

    public synchronized Secret.Summary put(
            TenantId tenant, String name, SecretBinding binding, String value, Map<String, String> labels) {
        if (!NAME.matcher(name).matches()) {
            throw FirepitException.invalid("name", "must be 1 to 64 letters, digits, dots, hyphens or underscores");
        }
        String stripped = value.strip();
        if (stripped.isEmpty() || stripped.length() > MAX_VALUE_LENGTH || !stripped.matches("[ -~]*")) {
            throw FirepitException.invalid(
                    "value",
                    "must be one line of 1 to %d printable ASCII characters, to fit in a header"
                            .formatted(MAX_VALUE_LENGTH));
        }
        Instant now = Instant.ofEpochMilli(System.currentTimeMillis());
        Optional<Secret.Summary> old = find(tenant, name).map(Secret::description);
        if (binding.hosts().size() > MAX_HOSTS) {
            throw FirepitException.invalid("hosts", "may have %d rules at most".formatted(MAX_HOSTS));
        }
        if (old.isEmpty() && secretsOf(tenant).size() >= MAX_PER_TENANT) {
            throw new FirepitException(
                    ErrorCode.QUOTA_EXCEEDED, "a tenant may have %d secrets; delete one".formatted(MAX_PER_TENANT));
        }
        // Running programs hold the placeholder, so it outlives a rotation.
        String placeholder = old.map(Secret.Summary::placeholder)
                .orElse("firepit-placeholder-" + HexFormat.of().formatHex(vault.randomBytes(12)));
        var description = new Secret.Summary(
                name,
                binding,
                placeholder,
                old.map(Secret.Summary::version).orElse(0) + 1,
                Map.copyOf(labels),
                old.map(Secret.Summary::createdAt).orElse(now),
                now);
        String bindingJson = new String(StoredJson.bytes(binding), UTF_8);
        String sealed = vault.seal(label(tenant, name, bindingJson), stripped.getBytes(US_ASCII));
        table.put(new SecretTable.Row(
                tenant,
                name,
                Ids.next(),
                bindingJson,
                placeholder,
                sealed,
                description.version(),
                labels,
                description.createdAt(),
                now));

        return description;
    }

    public synchronized Secret.Summary rotate(TenantId tenant, String name, String value) {
        return put(tenant, name, describe(tenant, name).binding(), value);
    }

    /**
     * Deletes a secret. That revokes every grant of it, wherever it is stored, because grants refer to the secret's id.
     */
    public synchronized void delete(TenantId tenant, String name) {
        table.delete(tenant, describe(tenant, name).name());
    }

    public Optional<Secret> find(TenantId tenant, String name) {
        return Optional.ofNullable(secretsOf(tenant).get(name));
    }

    /** Empty once the secret that was granted is deleted, even if another has taken its name. */
    public Optional<Secret> findGranted(TenantId tenant, String name, String id) {
        return find(tenant, name).filter(secret -> secret.id().equals(id));
    }

    /**
     * The ids by which to grant these names, reserving one for a secret that is yet to be made. Skips invalid names.
     */
    Map<String, String> idsToGrant(TenantId tenant, Set<String> names) {
        var ids = new HashMap<String, String>();
        names.forEach(name -> find(tenant, name).ifPresent(secret -> ids.put(name, secret.id())));
        Set<String> missing = names.stream()
                .filter(name -> !ids.containsKey(name) && NAME.matcher(name).matches())
                .collect(Collectors.toSet());
        if (!missing.isEmpty()) {
            ids.putAll(table.reserveIds(tenant, missing));
        }
        return ids;
    }

    public Secret.Summary describe(TenantId tenant, String name) {
        return find(tenant, name)
                .map(Secret::description)
                .orElseThrow(() -> new FirepitException(SECRET_NOT_FOUND, notFoundMessage(name)));
    }

    public static String notFoundMessage(String name) {
        return "there is no secret '%s'; `%s` lists those that exist".formatted(name, Hint.command("secret ls"));
    }

    /** Returns the tenant's secrets, sorted by name. */
    public List<Secret.Summary> list(TenantId tenant) {
        return secretsOf(tenant).values().stream().map(Secret::description).toList();
    }

    private Map<String, Secret> secretsOf(TenantId tenant) {
        return secrets.computeIfAbsent(tenant, _ -> new ConcurrentSkipListMap<>());
    }

    /** The label includes the binding, so someone who can write to the catalog still can't send the value elsewhere. */
    private static String label(TenantId tenant, String name, String binding) {
        return "secret " + tenant + " " + name + " " + binding;
    }
}
