package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import java.nio.file.Path;
import java.util.Optional;

/** How the guest image is built. */
@Description("The guest image")
@ConfigMapping(prefix = "firepit.image")
public interface ImageSettings {
    @Description("An apt sources file for Debian's trixie and trixie-security, to build the guest image from a"
            + " mirror. The mirror must also have bookworm-security, which has the guest's kernel.")
    Optional<Path> aptSources();
}
