package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import java.nio.file.Path;

/** Where Firepit keeps its files. */
@Description("Folders")
@ConfigMapping(prefix = "firepit")
public interface FolderSettings {
    String DEFAULT_DATA_DIR = "/var/lib/firepit";

    @Description("The data folder, which holds the catalog, snapshots and sandboxes' disks.")
    @WithDefault(DEFAULT_DATA_DIR)
    Path dataDir();

    @Description("The cache folder, which holds the guest kernel, the `base` image and Firecracker.")
    @WithDefault("/var/cache/firepit")
    Path cacheDir();
}
