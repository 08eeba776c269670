package dev.firepit.sandbox.template;

import dev.firepit.sandbox.trust.GuestTrust;
import dev.firepit.vm.agent.GuestFiles;
import jakarta.inject.Singleton;

/** Adds Firepit's few files to a guest: the working folder, the CAs and a login script. It is idempotent. */
@Singleton
public final class GuestSetup {
    private static final String KEEP_PATH = """
            # /etc/profile sets a PATH of its own; this puts the template's back.
            if [ -n "${%1$s-}" ]; then export PATH="$%1$s"; fi
            unset %1$s
            """.formatted(CommandDefaults.PATH_AT_LOGIN);

    private final GuestTrust trust;

    GuestSetup(GuestTrust trust) {
        this.trust = trust;
    }

    public void apply(GuestFiles files, CommandDefaults defaults) {
        if (defaults.workdir() != null) {
            // Docker also creates the working folder if the image lacks it.
            files.mkdir(CommandDefaults.ROOT, defaults.workdir());
        }
        trust.install(files, defaults.user(), defaults.env(), defaults.workdir());
        if (defaults.env().containsKey("PATH")) {
            files.writeText(CommandDefaults.ROOT, "/etc/profile.d/00-firepit-path.sh", KEEP_PATH);
        }
    }
}
