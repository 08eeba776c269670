package dev.firepit.tenant;

import dev.firepit.base.error.FirepitException;
import java.util.Locale;
import java.util.stream.Stream;

/** What a key may do within its tenant. */
public enum Scope {
    /** MCP alone. */
    AGENT,
    /** Lists, states, logs and readings; nothing inside a guest, and no token. */
    READ,
    /** Both of those, and sandboxes, checkpoints, templates and secrets. */
    USE,
    /** All that, keys and the audit log. In the operator's tenant, also the other tenants. */
    ADMIN;

    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }

    public boolean covers(Scope needed) {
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
