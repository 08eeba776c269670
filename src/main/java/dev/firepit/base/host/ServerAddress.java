package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.util.Map;
import java.util.Optional;

/** The address that a data folder's server writes into that folder, so that local clients can find it. */
public record ServerAddress(ProcessHandle process, URI url) {
    public static void publish(DataFolder data, URI url) {
        try {
            var self = ProcessHandle.current();
            var fields = Map.of("pid", self.pid(), "process", ConfinedProcess.fingerprint(self.pid()), "url", "" + url);
            HostFiles.writeAtomically(data.serverAddress(), StoredJson.bytes(fields));
        } catch (IOException e) {
            throw FirepitException.couldNot("write " + data.serverAddress(), e);
        }
    }

    /** Empty if the folder has no live server, or this user can't read it. */
    public static Optional<ServerAddress> read(DataFolder data) {
        try {
            var fields = StoredJson.MAPPER.readTree(Files.readAllBytes(data.serverAddress()));
            long pid = fields.path("pid").asLong();
            return ConfinedProcess.fingerprint(pid)
                            .equals(fields.path("process").asText())
                    ? ProcessHandle.of(pid)
                            .map(process -> new ServerAddress(
                                    process, URI.create(fields.path("url").asText())))
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Whether the server there says, within seconds, that it is ready. */
    public static boolean isHealthy(URI url) {
        return health(url) == HttpURLConnection.HTTP_OK;
    }

    /**
     * Whether the server responds at all within seconds. A fenced host of a fleet responds with 503, and a restart
     * wouldn't help it.
     */
    public static boolean responds(URI url) {
        return health(url) > 0;
    }

    private static int health(URI url) {
        try {
            var health = (HttpURLConnection) url.resolve("/health").toURL().openConnection(Proxy.NO_PROXY);
            health.setConnectTimeout(10_000);
            health.setReadTimeout(10_000);
            try {
                return health.getResponseCode();
            } finally {
                health.disconnect();
            }
        } catch (IOException e) {
            return 0;
        }
    }
}
