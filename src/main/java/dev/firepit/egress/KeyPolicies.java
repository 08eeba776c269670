package dev.firepit.egress;

import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.catalog.KeyTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.ApiKeys;
import dev.firepit.tenant.Scope;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.function.Predicate;

/** Reads and changes the network policy of an agent's key. A sandbox gets a copy of it when the key makes or forks it. */
@Singleton
public final class KeyPolicies {
    private final ApiKeys keys;
    private final KeyTable table;
    private final PolicyEditor editor;
    private final Egress egress;

    KeyPolicies(ApiKeys keys, KeyTable table, PolicyEditor editor, Egress egress) {
        this.egress = egress;
        this.keys = keys;
        this.table = table;
        this.editor = editor;
    }

    public NetworkPolicy get(TenantId tenant, String id) {
        return editor.read(tenant, table.network(agentKey(tenant, id).id()));
    }

    /** Returns once every responsive host goes by the new policy. */
    public NetworkPolicy change(TenantId tenant, String id, PolicyChange change, Predicate<String> precondition) {
        while (true) {
            Optional<String> lapse = agentKey(tenant, id).lapse();
            if (lapse.isPresent()) {
                throw new FirepitException(WRONG_STATE, "key %s %s; make a new one".formatted(id, lapse.get()));
            }
            String stored = table.network(id);
            NetworkPolicy changed = editor.apply(tenant, editor.read(tenant, stored), change, precondition);
            // Each create checks the whole policy, so one that fails here would leave the key useless.
            var _ = egress.check(tenant, "", changed);
            if (table.compareAndSetNetwork(id, stored, changed.toColumn())) {
                return changed;
            }
        }
    }

    private ApiKey agentKey(TenantId tenant, String id) {
        ApiKey key = keys.get(tenant, id);
        if (key.scope() != Scope.AGENT) {
            throw FirepitException.invalid(
                    "id",
                    "key %s has the scope '%s'; only a key with the scope 'agent' has a network policy"
                            .formatted(id, key.scope().wireName()));
        }
        return key;
    }
}
