package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import java.nio.file.Path;
import java.util.Optional;

/** TLS on the server's port. */
@Description("TLS")
@ConfigMapping(prefix = "firepit.tls")
public interface TlsSettings {
    @Description("The server's certificate chain in PEM, which is reloaded when it changes. If unset, the credential"
            + " `tls-certificate` is used, or else a certificate from the installation's CA.")
    Optional<Path> certificateFile();

    @Description("The private key of the server's certificate, in PEM and without a password. If unset, the"
            + " credential `tls-key` is used.")
    Optional<Path> keyFile();

    @Description("Whether to refuse plain HTTP from other machines.")
    @WithDefault("false")
    boolean required();
}
