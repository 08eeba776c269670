package dev.firepit.sandbox.trust;

import static dev.firepit.sandbox.trust.GuestTrust.ROOT;

import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.image.BundledFiles;
import java.io.ByteArrayInputStream;
import java.util.OptionalInt;

/**
 * Passes a guest's CAs on to the containers in it. Docker, BuildKit and containerd look for runc on the PATH, so a
 * wrapper in the PATH's first folder sees every container, also of an engine that is installed later.
 */
final class ContainerTrust {
    private static final String WRAPPER = "/usr/local/sbin/runc";

    private ContainerTrust() {}

    static void install(GuestFiles files) {
        // The wrapper mounts these, for the two common programs that take no bundle from a variable.
        GuestTrust.ensure(files, "/etc/ssl/firepit/wgetrc", "ca_certificate = /dev/firepit/ca-certificates.crt\n");
        GuestTrust.ensure(
                files, "/etc/ssl/firepit/apt.conf", "Acquire::https::CaInfo \"/dev/firepit/ca-certificates.crt\";\n");
        // An image may have the real runc there.
        if (files.find(ROOT, WRAPPER).isEmpty()) {
            var script = new ByteArrayInputStream(BundledFiles.read("/image/trust/runc"));
            files.write(ROOT, WRAPPER, script, OptionalInt.of(0755));
        }
    }
}
