package dev.firepit.tenant;

import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;
import static dev.firepit.base.error.ErrorCode.TENANT_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.rule.Rule;
import dev.firepit.base.rule.RuleIndex;
import dev.firepit.base.telemetry.RequestContext;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Creates, changes and deletes tenants. All of them are cached in memory, so finding one never blocks. */
@Singleton
public final class TenantService {
    private final TenantTable table;

    private volatile Map<TenantId, Tenant> byId = Map.of();
    private volatile Map<String, Tenant> byName = Map.of();
    private final List<Consumer<TenantId>> listeners = new CopyOnWriteArrayList<>();

    TenantService(TenantTable table, ChangeNotifier changes) {
        this.table = table;
        changes.subscribe(ChangeNotifier.Topic.ACCESS, this::load);
    }

    private void load() {
        Map<TenantId, Tenant> before = byId;
        var ids = new HashMap<TenantId, Tenant>();
        var names = new TreeMap<String, Tenant>();
        for (TenantTable.Row row : table.all()) {
            var tenant = Tenant.of(row);
            ids.put(tenant.id(), tenant);
            names.put(tenant.name(), tenant);
        }
        byId = ids;
        byName = names;
        before.forEach((id, old) -> {
            Tenant now = ids.get(id);
            if (now == null || !now.toRow().equals(old.toRow())) {
                listeners.forEach(listener -> listener.accept(id));
            }
        });
    }

    /** Calls the listener after a tenant is changed or deleted, before the call that did so returns. */
    public void watch(Consumer<TenantId> listener) {
        listeners.add(listener);
    }

    public Optional<Tenant> find(TenantId id) {
        return Optional.ofNullable(byId.get(id));
    }

    public Quota quotaOf(TenantId id) {
        return find(id).map(Tenant::quota).orElse(Quota.NONE);
    }

    public Tenant named(String name) {
        return Optional.ofNullable(byName.get(name))
                .orElseThrow(() -> new FirepitException(
                        TENANT_NOT_FOUND,
                        "there is no tenant '%s'; `%s` lists those that exist"
                                .formatted(name, Hint.command("tenant ls"))));
    }

    /** Returns all tenants, sorted by name. */
    public List<Tenant> all() {
        return List.copyOf(byName.values());
    }

    public synchronized Tenant create(String name, Quota quota, List<String> privateHosts) {
        if (!name.matches("[a-z0-9][a-z0-9._-]{0,62}")) {
            throw FirepitException.invalid(
                    "name", "must be 1 to 63 lower-case letters, digits, dots, hyphens or underscores");
        }
        if (byName.containsKey(name)) {
            throw new FirepitException(NAME_TAKEN, "there is already a tenant '%s'".formatted(name));
        }
        var tenant = new Tenant(
                new TenantId(Ids.next()),
                name,
                quota,
                parsePrivateHosts(privateHosts),
                Instant.ofEpochMilli(System.currentTimeMillis()));
        table.insert(tenant.toRow());
        RequestContext.recordCreated(name);
        return tenant;
    }

    /** Changes a tenant. Lowering a quota removes nothing that exists, and only refuses more. */
    public synchronized Tenant update(String name, Optional<Quota> quota, Optional<List<String>> privateHosts) {
        Tenant old = named(name);
        var tenant = new Tenant(
                old.id(),
                name,
                quota.orElse(old.quota()),
                privateHosts.map(TenantService::parsePrivateHosts).orElse(old.privateHosts()),
                old.createdAt());
        table.update(tenant.toRow());

        return tenant;
    }

    /** Deletes a tenant, which must own nothing. Its audit log stays, for the operator. */
    public synchronized void delete(String name) {
        TenantId id = named(name).id();
        if (id.equals(TenantId.DEFAULT)) {
            throw FirepitException.invalid("name", "'default' is the operator's own tenant, and can't be deleted");
        }
        List<String> owned = table.kindsOwnedBy(id);
        if (!owned.isEmpty()) {
            throw new FirepitException(
                    WRONG_STATE,
                    "the tenant '%s' still has %s; delete those first, with FIREPIT_TENANT=%1$s"
                            .formatted(name, String.join(", ", owned)));
        }
        table.delete(id);
    }

    private static RuleIndex parsePrivateHosts(List<String> texts) {
        RuleIndex rules = RuleIndex.parseWithoutPassthrough("privateHosts", texts);
        if (rules.all().stream().anyMatch(Rule::isForAnyHost)) {
            throw FirepitException.invalid("privateHosts", "* would open the host itself; name hosts or ranges");
        }
        return rules;
    }
}
