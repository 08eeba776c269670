package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import java.util.OptionalInt;

/** How much of the host's memory goes to guests. */
@Description("Memory")
@ConfigMapping(prefix = "firepit.memory")
public interface MemorySettings {
    @Description("Memory that is kept for the host. With less than this available, no VM starts and the"
            + " fastest-growing sandboxes are paused. By default it is 1/32 of the host's memory, and at least 512.")
    OptionalInt reserveMib();

    @Description("Guests' memory sizes may add up to this multiple of the host's memory, after the reserve is"
            + " subtracted.")
    @WithDefault("3")
    double overcommit();
}
