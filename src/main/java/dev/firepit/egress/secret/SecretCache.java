package dev.firepit.egress.secret;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.egress.SecretTable;
import jakarta.inject.Singleton;
import java.lang.ref.WeakReference;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the secrets that are in use on this host decrypted and current, so that the gateway never waits for the catalog.
 * An entry lasts as long as something refers to it, such as a running sandbox's policy. So neither memory nor the cost of
 * a change grows with the number of stored secrets.
 */
@Singleton
final class SecretCache {
    private static final int MISSES_BETWEEN_SWEEPS = 1000;

    /** The current secret of one name, if there is one. */
    static final class Entry {
        private volatile @Nullable Secret secret;
        private SecretTable.@Nullable Stored stored;

        Optional<Secret> current() {
            return Optional.ofNullable(secret);
        }
    }

    private record Key(TenantId tenant, String name) {}

    private final SecretTable table;
    private final SecretSealer sealer;
    private final Map<Key, WeakReference<Entry>> entries = new ConcurrentHashMap<>();
    private final List<Consumer<TenantId>> listeners = new CopyOnWriteArrayList<>();
    private int misses;

    SecretCache(SecretTable table, SecretSealer sealer, ChangeNotifier changes) {
        this.table = table;
        this.sealer = sealer;
        changes.subscribe(ChangeNotifier.Topic.SECRETS, this::reload);
    }

    void watch(Consumer<TenantId> listener) {
        listeners.add(listener);
    }

    /** Returns an entry for each name. It reads the catalog unless all of them are in use already. */
    Map<String, Entry> entries(TenantId tenant, Collection<String> names) {
        var found = new HashMap<String, Entry>();
        for (String name : names) {
            Entry entry = cached(new Key(tenant, name));
            if (entry == null) {
                return load(tenant, names);
            }
            found.put(name, entry);
        }
        return found;
    }

    private @Nullable Entry cached(Key key) {
        WeakReference<Entry> reference = entries.get(key);
        return reference == null ? null : reference.get();
    }

    /** It shares a lock with {@link #reloadAll}, so that no change falls between reading a row and caching it. */
    private synchronized Map<String, Entry> load(TenantId tenant, Collection<String> names) {
        if (++misses % MISSES_BETWEEN_SWEEPS == 0) {
            entries.values().removeIf(reference -> reference.refersTo(null));
        }
        var found = new HashMap<String, Entry>();
        var missing = new HashMap<String, Entry>();
        for (String name : names) {
            Entry entry = cached(new Key(tenant, name));
            if (entry == null) {
                missing.put(name, new Entry());
            } else {
                found.put(name, entry);
            }
        }
        var _ = update(tenant, missing);
        missing.forEach((name, entry) -> entries.put(new Key(tenant, name), new WeakReference<>(entry)));
        found.putAll(missing);
        return found;
    }

    /** Reads one secret again, in case this host hasn't yet heard of a change. */
    void refresh(TenantId tenant, String name) {
        boolean changed;
        synchronized (this) {
            Entry entry = cached(new Key(tenant, name));
            changed = entry != null && update(tenant, Map.of(name, entry));
        }
        if (changed) {
            announce(tenant);
        }
    }

    private void reload() {
        var changed = new HashSet<TenantId>();
        try {
            reloadAll(changed::add);
        } finally {
            changed.forEach(this::announce);
        }
    }

    private synchronized void reloadAll(Consumer<TenantId> onChange) {
        var inUse = new HashMap<TenantId, Map<String, Entry>>();
        entries.forEach((key, reference) -> {
            Entry entry = reference.get();
            if (entry == null) {
                entries.remove(key);
            } else {
                inUse.computeIfAbsent(key.tenant, _ -> new HashMap<>()).put(key.name, entry);
            }
        });
        inUse.forEach((tenant, named) -> {
            if (update(tenant, named)) {
                onChange.accept(tenant);
            }
        });
    }

    /** Returns whether any of these secrets has changed in more than its token. */
    private boolean update(TenantId tenant, Map<String, Entry> named) {
        Map<String, SecretTable.Stored> rows = table.find(tenant, named.keySet());
        boolean changed = false;
        for (Map.Entry<String, Entry> pair : named.entrySet()) {
            Entry entry = pair.getValue();
            SecretTable.Stored before = entry.stored;
            SecretTable.Stored now = rows.get(pair.getKey());
            if (!Objects.equals(before, now)) {
                entry.stored = now;
                entry.secret = now == null ? null : sealer.open(now).orElse(null);
                changed |= before == null || now == null || !before.row().equals(now.row());
            }
        }
        return changed;
    }

    private void announce(TenantId tenant) {
        listeners.forEach(listener -> listener.accept(tenant));
    }
}
