package dev.firepit.egress.policy;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A change that a client asks for in a stored policy. Each kind preserves the parts that its client can't express. */
public sealed interface PolicyChange {
    /** The rules and names as the client gave them, not yet validated. */
    NetworkPolicy requested();

    /** Adds to each list. */
    record Add(NetworkPolicy requested) implements PolicyChange {}

    /** Adds allow rules in answer to an approval, and drops the ask rules that they leave with nothing to ask about. */
    record AllowAlways(NetworkPolicy requested) implements PolicyChange {}

    /**
     * Replaces the rules, the profiles and the secrets.
     *
     * @param keptHeaders the header rules that stay, from {@link NetworkPolicy#headerNames}; null keeps them all
     */
    record Replace(NetworkPolicy requested, @Nullable List<String> keptHeaders) implements PolicyChange {}

    /**
     * Replaces what E2B's options can state: the allowed hosts, the denied addresses and the header rules. Secrets, ask
     * rules and other deny rules stay. So do profiles, unless the change closes the internet, since they would allow
     * more than it lists; then only their deny rules stay.
     */
    record ReplaceHosts(NetworkPolicy requested) implements PolicyChange {}
}
