package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import java.nio.file.Path;
import java.util.Optional;

/** How the guest image is built. */
@Description("The guest image")
@ConfigMapping(prefix = "firepit.image")
public interface ImageSettings {
    @Description("An apt sources file for Debian bookworm and its security suite, to build the guest image from a"
            + " mirror.")
    Optional<Path> aptSources();
}
