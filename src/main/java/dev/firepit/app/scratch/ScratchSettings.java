package dev.firepit.app.scratch;

import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import java.util.List;

/** The settings of a scratch server: the host's own, less everything that ties a server to the outside. */
public final class ScratchSettings {
    /** These are reset, so that it joins no fleet, holds none of the operator's keys and calls nobody. */
    private static final List<String> RESET = List.of(
            "database-url",
            "s3-url",
            "volumes.dir",
            "api-key",
            "master-key-file",
            "tls.certificate-file",
            "tls.key-file",
            "traces.url",
            "egress.proxy",
            "egress.proxy-resolves",
            "egress.ceiling.allow",
            "egress.ceiling.deny");

    private ScratchSettings() {}

    /** {@code originPort} is that of the folder's {@link OriginServer}, the only private host that it may reach. */
    public static Settings of(Settings host, DataFolder folder, int originPort) {
        Settings settings = host;
        for (String name : RESET) {
            settings = settings.with(name, "");
        }
        return settings.with("data-dir", folder.root().toString())
                .with("listen", "127.0.0.1:0")
                .with("egress.ca-file", folder.originAuthority().toString())
                .with("egress.private", OriginServer.NAME + ":" + originPort);
    }
}
