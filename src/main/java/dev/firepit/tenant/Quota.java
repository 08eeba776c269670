package dev.firepit.tenant;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.error.FirepitException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * A tenant's limits. An absent value means no limit.
 *
 * @param sandboxes counts sandboxes in any state
 * @param cpus counts the sandboxes and builds that are in memory, as {@code memoryMib} does
 */
@RegisterForReflection
public record Quota(
        @Nullable Integer sandboxes,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer storedMib,
        @Nullable Integer createsPerMinute) {
    public static final Quota NONE = new Quota(null, null, null, null, null);

    public Quota {
        check("sandboxes", sandboxes);
        check("cpus", cpus);
        check("memoryMib", memoryMib);
        check("storedMib", storedMib);
        check("createsPerMinute", createsPerMinute);
    }

    private static void check(String field, @Nullable Integer limit) {
        if (limit != null && limit < 0) {
            throw FirepitException.invalid("quota." + field, "can't be negative; leave it out for no limit");
        }
    }

    public static FirepitException exceeded(String what, long used, long requested, long limit, String remedy) {
        return new FirepitException(
                QUOTA_EXCEEDED,
                "the tenant's quota is %d %s, of which it has %d and asks for %d more; %s, or ask the operator for more"
                        .formatted(limit, what, used, requested, remedy));
    }
}
