package dev.firepit.vm.vmm;

import dev.firepit.base.settings.Settings;
import io.quarkus.runtime.annotations.RegisterForReflection;

/** A VM's I/O limits per second, which apply to each drive and to each direction of a NIC. */
@RegisterForReflection
public record RateLimits(long diskBytes, long diskOperations, long networkBytes) {
    public static RateLimits of(Settings settings) {
        return new RateLimits(
                (long) settings.limits().diskMibPerSecond() << 20,
                settings.limits().diskOpsPerSecond(),
                (long) settings.limits().networkMibPerSecond() << 20);
    }
}
