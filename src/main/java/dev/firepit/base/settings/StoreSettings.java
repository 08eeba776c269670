package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import java.util.OptionalInt;

/** How the store grows, and how much of it stays free. */
@Description("The store")
@ConfigMapping(prefix = "firepit.store")
public interface StoreSettings {
    @Description("If the store is a loop file, it grows by this much whenever less than this is free. By"
            + " default it is twice the default of `store.floor-mib`.")
    @AtLeast(256)
    OptionalInt stepMib();

    @Description("The maximum size of the store's loop file. 0 lets it grow as far as its disk allows.")
    @WithDefault("0")
    int maxMib();

    @Description("The minimum free space in the store. Below it, new work is refused and the sandboxes that write"
            + " most are paused. By default it is half of `limits.disk-mib-per-second` for each CPU, but at most"
            + " 1/20 of the disk or of `store.max-mib`, and at least 1024.")
    OptionalInt floorMib();
}
