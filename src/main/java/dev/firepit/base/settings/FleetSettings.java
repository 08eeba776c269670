package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;
import java.util.Optional;

/** How this host takes part in a fleet. */
@Description("A fleet")
@ConfigMapping(prefix = "firepit.fleet")
public interface FleetSettings {
    @Description("This host's name in `firepit host ls`. If unset, it is the machine's host name.")
    Optional<String> name();

    @Description("The address at which the other hosts reach this one. If unset, it is the address that the server"
            + " listens on, or else the local address from which it reaches PostgreSQL.")
    Optional<String> address();

    @Description("How long a host may go without reaching PostgreSQL before it stops serving and is declared lost.")
    @WithName("lease-seconds")
    @WithDefault("60")
    @AtLeast(5)
    Duration lease();

    @Description("How long a host keeps its unused copy of a snapshot that is in the bucket, if it has the space.")
    @WithName("cache-seconds")
    @WithDefault("86400")
    @AtLeast(1)
    Duration cacheLifetime();

    @Description("How long a drain waits for a sandbox's open calls to finish before it cuts them off.")
    @WithName("drain-seconds")
    @WithDefault("30")
    Duration drainGracePeriod();
}
