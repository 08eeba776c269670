package dev.firepit.template;

import dev.firepit.guest.GuestFiles;
import dev.firepit.secret.Authority;
import jakarta.inject.Singleton;

/** The few files that Firepit adds to any image. Adding them twice changes nothing. */
@Singleton
public final class Furnishing {
    private static final String KEEP_PATH = """
            # /etc/profile sets a PATH of its own; this puts the template's back.
            if [ -n "${%1$s-}" ]; then export PATH="$%1$s"; fi
            unset %1$s
            """.formatted(Defaults.PATH_AT_LOGIN);

    private final Authority authority;

    Furnishing(Authority authority) {
        this.authority = authority;
    }

    public void apply(GuestFiles files, Defaults defaults) {
        if (defaults.workdir() != null) {
            // As Docker does for an image that lacks its own.
            files.mkdir(Defaults.ROOT, defaults.workdir());
        }
        new Trust(files, authority.pem()).install(defaults);
        if (defaults.env().containsKey("PATH")) {
            files.writeText(Defaults.ROOT, "/etc/profile.d/00-firepit-path.sh", KEEP_PATH);
        }
    }
}
