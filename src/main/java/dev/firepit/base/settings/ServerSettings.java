package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.nio.file.Path;
import java.util.Optional;

/** Where the server listens, and the keys and database that it uses. */
@Description("The server")
@ConfigMapping(prefix = "firepit")
public interface ServerSettings {
    @Description("The address and port that the server listens on. Port 0 picks a free port.")
    @WithDefault("127.0.0.1:7480")
    String listen();

    @Description("The domain for sandboxes' ports, which are at `PORT-ID.DOMAIN`. Add `:PORT` if clients reach the"
            + " server through a different port.")
    @WithDefault("localhost")
    String domain();

    @Description(
            "Whether sandboxes that are created through E2B's API get [private ports](ports.md#who-may-reach-a-port)."
                    + " A create that asks for public ones is then refused.")
    @WithName("e2b-private-ports")
    @WithDefault("false")
    boolean e2bPrivatePorts();

    @Description("For the server, the operator's admin key. For the command line, the key to call with. If unset,"
            + " the credential `api-key` is used, or else a key is generated and kept in the data folder's file"
            + " `api-key`.")
    Optional<String> apiKey();

    @Description("A file with the master key, which encrypts secrets: 32 bytes in base64. If unset, the credential"
            + " `master-key` is used, or else the data folder's file `master-key`, which is generated with a new"
            + " catalog.")
    Optional<Path> masterKeyFile();

    @Description("The PostgreSQL database of a [fleet](fleet.md), as"
            + " `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. If unset, the credential `database-url` is used,"
            + " or else the host runs alone.")
    Optional<String> databaseUrl();
}
