package dev.firepit.egress.policy;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.KeyTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.tenant.ApiKey;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.keys.ApiKeyService;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Reads and changes the network policy of an agent's key. A sandbox gets a copy of that policy when the key creates or
 * forks it.
 */
@Singleton
public final class KeyPolicyService {
    private final ApiKeyService keys;
    private final KeyTable table;
    private final PolicyEditor editor;
    private final NetworkPolicyService policies;

    KeyPolicyService(ApiKeyService keys, KeyTable table, PolicyEditor editor, NetworkPolicyService policies) {
        this.policies = policies;
        this.keys = keys;
        this.table = table;
        this.editor = editor;
    }

    public NetworkPolicy get(TenantId tenant, String id) {
        return editor.read(tenant, table.network(agentKey(tenant, id).id()));
    }

    /** Changes the policy, and returns once every responsive host uses the new one. */
    public NetworkPolicy change(TenantId tenant, String id, PolicyChange change, Predicate<String> precondition) {
        while (true) {
            Optional<String> invalidReason = agentKey(tenant, id).invalidReason();
            if (invalidReason.isPresent()) {
                throw new FirepitException(WRONG_STATE, "key %s %s; make a new one".formatted(id, invalidReason.get()));
            }
            String stored = table.network(id);
            NetworkPolicy changed = editor.apply(tenant, editor.read(tenant, stored), change, precondition);
            // Each create checks the whole policy, so one that fails here would leave the key useless.
            var _ = policies.validate(tenant, "", changed);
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
