package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;
import java.util.OptionalInt;

/** How many VMs are restored ahead of creates. */
@Description("Warm pools")
@ConfigMapping(prefix = "firepit.pool")
public interface PoolSettings {
    @Description("How many warm VMs are always kept for `base` at the default size.")
    @WithDefault("1")
    int min();

    @Description("The maximum number of warm VMs for each template and size. 0 turns warm pools off. By default it is"
            + " twice the host's CPUs, from 4 to 512, and at least `pool.min`. Beyond 4 VMs, such a pool"
            + " also takes no more than a quarter of the memory budget.")
    OptionalInt max();

    @Description("How long a create counts as demand. A pool aims for one warm VM for each create in this window.")
    @WithName("window-seconds")
    @WithDefault("300")
    @AtLeast(1)
    Duration window();
}
