package dev.firepit.egress.policy;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One line of the egress log, as the catalog stores it.
 *
 * @param time when the decision was made, in milliseconds since 1970
 * @param address the address that the gateway connected to
 * @param reason why the attempt was refused, or null if it was allowed
 * @param open whether the flow was still open, in which case a later line records its end
 */
@RegisterForReflection(targets = {EgressLogEntry.class, EgressLogEntry[].class})
public record EgressLogEntry(
        long time,
        String protocol,
        String host,
        int port,
        @Nullable String address,
        @Nullable String method,
        @Nullable String path,
        @Nullable String reason,
        @Nullable String rule,
        @Nullable String wouldAllow,
        @Nullable String detail,
        List<String> secrets,
        int status,
        long sentBytes,
        long receivedBytes,
        boolean open) {
    private static final int MAX_TEXT_LENGTH = 512;

    /** Limits the length of a text that a guest or a server chose. */
    public static String truncate(String text) {
        return text.length() <= MAX_TEXT_LENGTH ? text : text.substring(0, MAX_TEXT_LENGTH) + "…";
    }
}
