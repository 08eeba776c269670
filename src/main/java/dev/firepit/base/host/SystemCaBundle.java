package dev.firepit.base.host;

import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the file of the CAs that this machine trusts. The JDK's own list would be frozen into the native binary. */
public final class SystemCaBundle {
    private SystemCaBundle() {}

    /** Returns Debian's bundle, or else Fedora's or Alpine's. */
    public static Optional<Path> find() {
        return Stream.of("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
                .map(Path::of)
                .filter(file -> file.toFile().length() > 0)
                .findFirst();
    }
}
