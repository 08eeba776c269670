package dev.firepit.egress.policy;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One decision, as the catalog keeps it.
 *
 * @param time when it was decided, in milliseconds since 1970
 * @param address the one that was dialled
 * @param reason why it was refused; null if it was allowed
 * @param open whether it was still going on, so that a later line has its end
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
    private static final int LONGEST_TEXT = 512;

    /** Bounds a text that a guest or a server chose. */
    public static String cut(String text) {
        return text.length() <= LONGEST_TEXT ? text : text.substring(0, LONGEST_TEXT) + "…";
    }
}
