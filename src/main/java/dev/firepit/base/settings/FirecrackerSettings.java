package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;

/** Where Firecracker comes from, and how it is started. */
@Description("Firecracker")
@ConfigMapping(prefix = "firepit.firecracker")
public interface FirecrackerSettings {
    @Description("How many jailed Firecracker processes are started ahead of need. By default it is one for each"
            + " of the host's CPUs, from 4 to 256. There are none if warm pools are off.")
    OptionalInt spares();

    @Description("A folder with the programs `firecracker` and `jailer`, to use in place of downloading them.")
    Optional<Path> dir();

    @Description("The official release of Firecracker to download.")
    @WithDefault("1.16.1")
    String version();

    @Description("The SHA-256 that the downloaded archive must have.")
    @WithName("sha256")
    @WithDefault("382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6")
    String sha256();

    @Description("Extra arguments for the kernel command line of Firecracker's guests.")
    Optional<String> kernelArguments();
}
