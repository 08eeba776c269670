package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import java.nio.file.Path;
import java.util.Optional;

/** How the command line reaches a server. */
@Description("The command line")
@ConfigMapping(prefix = "firepit")
public interface ClientSettings {
    @Description("The URL at which the command line finds the server. If unset, it uses the data folder's server.")
    Optional<String> url();

    @Description("The PEM certificates with which the command line verifies an `https` server, in place of the usual"
            + " CAs.")
    Optional<Path> caFile();

    @Description("The tenant that the command line acts for, which needs an operator's key. If unset, it acts for"
            + " the key's own tenant.")
    Optional<String> tenant();
}
