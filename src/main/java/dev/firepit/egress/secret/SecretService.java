package dev.firepit.egress.secret;

import static dev.firepit.base.error.ErrorCode.SECRET_NOT_FOUND;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.catalog.fleet.ChangeNotifier;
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

/** Keeps secrets: sealed in the catalog, and open in memory, where the gateway reads them for each request. */
@Singleton
public final class SecretService {
    private static final int MOST_PER_TENANT = 1000;
    private static final int MOST_HOSTS = 100;
    private static final int LONGEST_VALUE = 8192;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");

    private final SecretTable table;
    private final Vault vault;
    private final Map<TenantId, Map<String, Secret>> secrets = new ConcurrentHashMap<>();
    private final List<Consumer<TenantId>> watchers = new CopyOnWriteArrayList<>();

    /** As they were last read. */
    private Set<SecretTable.Row> rows = Set.of();

    SecretService(SecretTable table, Vault vault, ChangeNotifier changes) {
        this.table = table;
        this.vault = vault;
        changes.follow(ChangeNotifier.Topic.SECRETS, this::load);
    }

    private void load() {
        Set<SecretTable.Row> now = Set.copyOf(table.all());
        var changed = new HashSet<TenantId>();
        var replaced = new HashSet<Map.Entry<TenantId, String>>();
        for (SecretTable.Row row : now) {
            if (!rows.contains(row)) {
                DamagedRows.readOrLog("secret " + row.name(), () -> open(row))
                        .ifPresentOrElse(
                                secret -> of(row.tenant()).put(row.name(), secret),
                                () -> of(row.tenant()).remove(row.name()));
                replaced.add(Map.entry(row.tenant(), row.name()));
                changed.add(row.tenant());
            }
        }
        for (SecretTable.Row row : rows) {
            if (!now.contains(row) && !replaced.contains(Map.entry(row.tenant(), row.name()))) {
                of(row.tenant()).remove(row.name());
                changed.add(row.tenant());
            }
        }
        rows = now;
        changed.forEach(tenant -> watchers.forEach(watcher -> watcher.accept(tenant)));
    }

    private Secret open(SecretTable.Row row) {
        var description = new Secret.Description(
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

    /** Runs the step after each change, before the call that made it returns. */
    public void watch(Consumer<TenantId> step) {
        watchers.add(step);
    }

    /** Makes a secret or replaces all of it. It takes the value too, so that nobody can turn it to another host. */
    public synchronized Secret.Description put(TenantId tenant, String name, SecretBinding binding, String value) {
        return put(
                tenant,
                name,
                binding,
                value,
                find(tenant, name).map(old -> old.description().labels()).orElse(Map.of()));
    }

    /** Makes one that no rule binds, for header rules to name. */
    public synchronized Secret.Description create(
            TenantId tenant, String name, String value, Map<String, String> labels) {
        if (find(tenant, name).isPresent()) {
            throw new FirepitException(
                    ErrorCode.NAME_TAKEN, "there is already a secret '%s'; update it".formatted(name));
        }
        return put(tenant, name, new SecretBinding(List.of(), null, null, null, false), value, labels);
    }

    public synchronized Secret.Description put(
            TenantId tenant, String name, SecretBinding binding, String value, Map<String, String> labels) {
        if (!NAME.matcher(name).matches()) {
            throw FirepitException.invalid("name", "must be 1 to 64 letters, digits, dots, hyphens or underscores");
        }
        String bare = value.strip();
        if (bare.isEmpty() || bare.length() > LONGEST_VALUE || !bare.matches("[ -~]*")) {
            throw FirepitException.invalid(
                    "value",
                    "must be one line of 1 to %d printable ASCII characters, to fit in a header"
                            .formatted(LONGEST_VALUE));
        }
        Instant now = Instant.ofEpochMilli(System.currentTimeMillis());
        Optional<Secret.Description> old = find(tenant, name).map(Secret::description);
        if (binding.hosts().size() > MOST_HOSTS) {
            throw FirepitException.invalid("hosts", "may have %d rules at most".formatted(MOST_HOSTS));
        }
        if (old.isEmpty() && of(tenant).size() >= MOST_PER_TENANT) {
            throw new FirepitException(
                    ErrorCode.QUOTA_EXCEEDED, "a tenant may have %d secrets; delete one".formatted(MOST_PER_TENANT));
        }
        // Running programs hold the placeholder, so it outlives a rotation.
        String placeholder = old.map(Secret.Description::placeholder)
                .orElse("firepit-placeholder-" + HexFormat.of().formatHex(vault.randomBytes(12)));
        var description = new Secret.Description(
                name,
                binding,
                placeholder,
                old.map(Secret.Description::version).orElse(0) + 1,
                Map.copyOf(labels),
                old.map(Secret.Description::createdAt).orElse(now),
                now);
        String bound = new String(StoredJson.bytes(binding), UTF_8);
        String sealed = vault.seal(label(tenant, name, bound), bare.getBytes(US_ASCII));
        table.put(new SecretTable.Row(
                tenant,
                name,
                Ids.next(),
                bound,
                placeholder,
                sealed,
                description.version(),
                labels,
                description.createdAt(),
                now));

        return description;
    }

    public synchronized Secret.Description rotate(TenantId tenant, String name, String value) {
        return put(tenant, name, describe(tenant, name).binding(), value);
    }

    /** This revokes every grant of it, wherever that is stored or held, since each names the id that ends here. */
    public synchronized void delete(TenantId tenant, String name) {
        table.delete(tenant, describe(tenant, name).name());
    }

    public Optional<Secret> find(TenantId tenant, String name) {
        return Optional.ofNullable(of(tenant).get(name));
    }

    /** Empty once the secret that was granted is deleted, even if another has taken its name. */
    public Optional<Secret> findGranted(TenantId tenant, String name, String id) {
        return find(tenant, name).filter(secret -> secret.id().equals(id));
    }

    /** The ids by which to grant these names, reserving one for a secret that is yet to be made. Skips invalid names. */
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

    public Secret.Description describe(TenantId tenant, String name) {
        return find(tenant, name)
                .map(Secret::description)
                .orElseThrow(() -> new FirepitException(SECRET_NOT_FOUND, noSuch(name)));
    }

    public static String noSuch(String name) {
        return "there is no secret '%s'; `%s` lists those that exist".formatted(name, Hint.command("secret ls"));
    }

    /** By name. */
    public List<Secret.Description> list(TenantId tenant) {
        return of(tenant).values().stream().map(Secret::description).toList();
    }

    private Map<String, Secret> of(TenantId tenant) {
        return secrets.computeIfAbsent(tenant, _ -> new ConcurrentSkipListMap<>());
    }

    /** With the binding in it, whoever can write the catalog still can't send the value elsewhere. */
    private static String label(TenantId tenant, String name, String binding) {
        return "secret " + tenant + " " + name + " " + binding;
    }
}
