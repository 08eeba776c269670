package dev.firepit.egress.secret;

import dev.firepit.base.rule.ConnectionAttempt;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Something that the gateway adds to requests: a secret, or a header rule. */
public interface Credential {
    /** The name that the egress log shows. */
    String name();

    /** Whether this credential may be sent with the attempt. */
    boolean isBoundTo(ConnectionAttempt attempt);

    /** The secrets that it is made of. */
    List<Secret> secrets();

    /** The text with which the guest chooses the position, or empty if the gateway sets a {@link #header}. */
    default Optional<String> placeholder() {
        return Optional.empty();
    }

    Map.Entry<String, String> header(ConnectionAttempt attempt);

    default String replacePlaceholder(String text) {
        return text;
    }

    default boolean goesInUrl() {
        return false;
    }

    default String replacePlaceholderInUrl(String target) {
        return target;
    }

    /** The secret's value in each encoding that must be masked in replies. */
    List<String> encodings();
}
