package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import java.nio.file.Path;
import java.util.Optional;

/** Where volumes are kept. */
@Description("Volumes")
@ConfigMapping(prefix = "firepit.volumes")
public interface VolumeSettings {
    @Description("An existing folder in which new volumes are kept. In a fleet it must be the same shared filesystem on"
            + " every host. If unset, each volume is in the store of the host that made it.")
    Optional<Path> dir();
}
