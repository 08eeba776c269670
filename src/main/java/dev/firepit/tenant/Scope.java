package dev.firepit.tenant;

import dev.firepit.base.error.FirepitException;
import java.util.Locale;
import java.util.stream.Stream;

/** What a key may do within its tenant. */
public enum Scope {
    /** Only the MCP endpoint. */
    AGENT,
    /** Reading lists, states, logs and metrics. It gives no access inside a guest, and no tokens. */
    READ,
    /** All that {@link #AGENT} and {@link #READ} allow, and managing sandboxes, checkpoints, templates and secrets. */
    USE,
    /**
     * All that {@link #USE} allows, and keys and the audit log. In the operator's tenant, it also manages other
     * tenants.
     */
    ADMIN;

    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }

    boolean covers(Scope needed) {
        return this == READ ? needed == READ : compareTo(needed) >= 0;
    }

    public static Scope parse(String name) {
        return Stream.of(values())
                .filter(scope -> scope.wireName().equals(name))
                .findFirst()
                .orElseThrow(() -> FirepitException.invalid(
                        "scope", "'%s' is no scope; give admin, use, read or agent".formatted(name)));
    }
}
