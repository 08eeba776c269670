package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** The server that a command starts when it finds none. */
@Description("A server in the background")
@ConfigMapping(prefix = "firepit")
public interface BackgroundServerSettings {
    @Description("How long a server that a command started in the background stays up with no running or paused"
            + " sandbox.")
    @WithName("idle-exit-seconds")
    @WithDefault("900")
    @AtLeast(1)
    Duration idleExit();
}
