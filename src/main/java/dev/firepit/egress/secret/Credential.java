package dev.firepit.egress.secret;

import dev.firepit.base.rule.ConnectionAttempt;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Something that the gateway adds to requests: a secret, or a header rule. */
public interface Credential {
    /** What the egress log calls it. */
    String name();

    boolean isBoundTo(ConnectionAttempt attempt);

    /** The header to set, unless the guest places it by a placeholder. */
    Optional<Map.Entry<String, String>> header();

    default String swap(String text) {
        return text;
    }

    default String swapInUrl(String target) {
        return target;
    }

    /** The texts to mask in replies. */
    List<String> spellings();
}
