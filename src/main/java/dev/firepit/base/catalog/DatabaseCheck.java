package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;

import dev.firepit.base.error.FirepitException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/** Checks that a fleet's PostgreSQL can be used, and reports a problem in a sentence, not in Flyway's page. */
public final class DatabaseCheck {
    private static final int OLDEST_VERSION = 14;
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int QUERIES_PER_CONNECTION = 3;

    /**
     * Patterns in the messages of mistakes, each with its remedy. PgBouncer and the driver give these the SQL states of
     * a broken connection, so only the text tells them from an outage.
     */
    private static final List<Map.Entry<String, String>> MISTAKES = List.of(
            Map.entry("authentication failed|no such (user|database)", "check the user, password and database"),
            Map.entry("unsupported startup parameter", "the pooler doesn't accept it, so leave it out"),
            Map.entry("SSL required", "set sslmode=verify-full"),
            Map.entry("does not support SSL", "turn TLS on in the server, or change sslmode"),
            Map.entry("hostname .* could not be verified", "name the host as its certificate does"),
            Map.entry("PKIX|root certificate|trustAnchors", "set sslrootcert to a file with the server's CA, in PEM"));

    private DatabaseCheck() {}

    /** During an outage this retries until the timeout. */
    public static void requireUsable(DatabaseUrl url, Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (true) {
            try {
                check(url);
                return;
            } catch (FirepitException e) {
                if (e.code() != CATALOG_UNAVAILABLE || System.nanoTime() - deadline >= 0) {
                    throw e;
                }
                LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
            }
        }
    }

    private static void check(DatabaseUrl url) {
        try (var first = url.connect(TIMEOUT);
                var second = url.connect(TIMEOUT)) {
            int version = first.getMetaData().getDatabaseMajorVersion();
            if (version < OLDEST_VERSION) {
                throw new FirepitException(
                        BAD_SETTING,
                        "PostgreSQL at %s is version %d; use %d or later".formatted(url, version, OLDEST_VERSION));
            }
            if (!haveOwnSessions(first, second)) {
                throw new FirepitException(
                        BAD_SETTING,
                        ("the pooler at %s shares sessions between connections, so hosts would lose their notifications"
                                        + " and timeouts; set pool_mode = session, or connect to PostgreSQL itself")
                                .formatted(url));
            }
        } catch (SQLException e) {
            throw explain(url, e);
        }
    }

    /**
     * Whether each connection keeps a server process to itself. A pooler in transaction or statement mode either hands
     * both the same one, or hands one of them several.
     */
    private static boolean haveOwnSessions(Connection first, Connection second) throws SQLException {
        Set<Integer> ofFirst = serverProcesses(first);
        Set<Integer> ofSecond = serverProcesses(second);
        return ofFirst.size() == 1 && ofSecond.size() == 1 && Collections.disjoint(ofFirst, ofSecond);
    }

    private static Set<Integer> serverProcesses(Connection connection) throws SQLException {
        var processes = new HashSet<Integer>();
        for (int i = 0; i < QUERIES_PER_CONNECTION; i++) {
            try (var statement = connection.createStatement();
                    var row = statement.executeQuery("SELECT pg_backend_pid()")) {
                if (row.next()) {
                    processes.add(row.getInt(1));
                }
            }
        }
        return processes;
    }

    private static FirepitException explain(DatabaseUrl url, SQLException failure) {
        String reason = Postgres.reasonOf(failure);
        return MISTAKES.stream()
                .filter(mistake ->
                        Pattern.compile(mistake.getKey()).matcher(reason).find())
                .findFirst()
                .map(mistake -> new FirepitException(
                        BAD_SETTING,
                        "FIREPIT_DATABASE_URL doesn't work for PostgreSQL at %s (%s); %s"
                                .formatted(url, reason, mistake.getValue()),
                        failure))
                .orElseGet(() -> Postgres.failure(url, failure));
    }
}
