package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Debian's PgBouncer in front of the lab's PostgreSQL, on loopback. It requires TLS, and otherwise has defaults. Its
 * databases {@code session}, {@code transaction} and {@code statement} are all the same one, in that mode.
 */
public final class LabPgBouncer implements AutoCloseable {
    private final Daemon daemon = new Daemon("pgbouncer");
    private final int port = Daemon.freePort();
    private final String login;

    /** Its certificate signs itself, and has these names, such as {@code IP:127.0.0.1}. */
    public LabPgBouncer(LabPostgres postgres, String names) {
        URI server = URI.create(postgres.url());
        login = server.getUserInfo();
        String target = "host=%s port=%d dbname=%s"
                .formatted(server.getHost(), server.getPort(), server.getPath().substring(1));
        String config = """
                [databases]
                session = %1$s pool_mode=session
                transaction = %1$s pool_mode=transaction
                statement = %1$s pool_mode=statement
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %2$d
                unix_socket_dir =
                auth_type = scram-sha-256
                auth_file = users
                client_tls_sslmode = require
                client_tls_cert_file = tls.pem
                client_tls_key_file = tls.key
                """.formatted(target, port);
        Path folder = daemon.folder();
        try {
            Files.writeString(folder.resolve("pgbouncer.ini"), config);
            Files.writeString(folder.resolve("users"), "\"" + login.replace(":", "\" \"") + "\"\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String certify =
                "cd \"$0\" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=lab"
                        + " -addext \"subjectAltName=$1\" -keyout tls.key -out tls.pem && chown -R postgres: .";
        CommandResult.of("sh", "-c", certify, folder.toString(), names).succeeded();
        daemon.start(
                List.of("/usr/sbin/pgbouncer", "--user=postgres", "pgbouncer.ini"),
                () -> CommandResult.of(
                                        "grep",
                                        "process up",
                                        folder.resolve("log").toString())
                                .exitCode()
                        == 0);
    }

    public int port() {
        return port;
    }

    public Path certificate() {
        return daemon.folder().resolve("tls.pem");
    }

    /** A URL for {@code FIREPIT_DATABASE_URL}, without parameters. */
    public String url(String mode) {
        return "postgresql://%s@127.0.0.1:%d/%s".formatted(login, port, mode);
    }

    /** Like {@link #url}, with the parameters that verify its certificate. */
    public String verifiedUrl(String mode) {
        return url(mode) + "?sslmode=verify-full&sslrootcert=" + certificate();
    }

    @Override
    public void close() {
        daemon.close();
    }
}
