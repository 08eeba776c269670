package dev.firepit.tenant;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.error.FirepitException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * The most that a tenant may have. An absent value means no limit.
 *
 * @param sandboxes in any state
 * @param cpus of the sandboxes and builds that are in memory, like {@code memoryMib}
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

    private static void check(String field, @Nullable Integer most) {
        if (most != null && most < 0) {
            throw FirepitException.invalid("quota." + field, "can't be negative; leave it out for no limit");
        }
    }

    public static FirepitException exceeded(String what, long held, long wanted, long most, String remedy) {
        return new FirepitException(
                QUOTA_EXCEEDED,
                "the tenant's quota is %d %s, of which it has %d and asks for %d more; %s, or ask the operator for more"
                        .formatted(most, what, held, wanted, remedy));
    }
}
