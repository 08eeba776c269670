package dev.firepit.appliance;

import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/** An update to version 9, whose files hold only a few bytes each. It can be installed, but not booted. */
record SmallUpdate(Path folder) {
    /** Makes an update that has its checksums, and no signature. */
    static SmallUpdate in(Path folder) throws IOException {
        Files.createDirectory(folder);
        for (String part : List.of("efi", "root.%s.raw", "verity.%s.raw")) {
            String name = part.replace("%s", UUID.randomUUID().toString());
            Files.writeString(folder.resolve("firepit_9." + name), part);
        }
        return new SmallUpdate(folder).sh("sha256sum firepit_* >SHA256SUMS");
    }

    /** Makes a key pair, and returns the private key's file. The public key's has {@code .pub} appended. */
    static Path newKey(Path file) {
        CommandResult.of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file.toString())
                .succeeded();
        return file;
    }

    SmallUpdate signedBy(Path key) {
        return sh("rm -f SHA256SUMS.sig; ssh-keygen -q -Y sign -n firepit-update -f '%s' SHA256SUMS".formatted(key));
    }

    /** Runs a script in the folder. */
    SmallUpdate sh(String script) {
        CommandResult.of("sh", "-ec", "cd \"$0\"; " + script, folder.toString()).succeeded();
        return this;
    }
}
