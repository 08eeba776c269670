package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier.Topic;
import dev.firepit.base.error.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/**
 * Receives the changes that other hosts announce with their {@link ChangeNotifier}, through PostgreSQL's notifications.
 * Only one thread may use it.
 */
public final class ChangeListener implements AutoCloseable {
    static final String CHANNEL = "firepit";
    private static final int WAIT_MILLIS = 1000;

    private final DedicatedConnection listenConnection;
    private final ChangeNotifier changes;
    private final String host;

    public ChangeListener(DatabaseUrl url, Catalog catalog, ChangeNotifier changes) {
        this.listenConnection = new DedicatedConnection(url, Duration.ofSeconds(10));
        this.changes = changes;
        host = catalog.host();
    }

    /**
     * Waits up to a second for changes. After a lost connection it reloads everything, because PostgreSQL does not keep
     * missed notifications.
     */
    public void listen() {
        try (var undo = new Undo()) {
            // Pause after a failure, so that an outage doesn't cause a storm of connections.
            undo.add(() ->
                    LockSupport.parkNanos(Duration.ofMillis(WAIT_MILLIS / 2).toNanos()));
            var _ = listenConnection.isOpen()
                    ? listenConnection.use(this::receiveNotifications)
                    : listenConnection.use(this::subscribeAndReload);
            undo.dismiss();
        }
    }

    private boolean subscribeAndReload(Connection connection) throws SQLException {
        Statement.of("LISTEN " + CHANNEL).run(connection);
        long revision = Statement.of("SELECT revision FROM fleet")
                .query(connection, row -> row.getLong(1))
                .getFirst();
        changes.reloadAll();
        return acknowledge(connection, revision);
    }

    private boolean receiveNotifications(Connection connection) throws SQLException {
        PGNotification[] notifications = connection.unwrap(PGConnection.class).getNotifications(WAIT_MILLIS);
        if (notifications == null || notifications.length == 0) {
            // Test the connection, because a broken one is as silent as an idle one.
            return Statement.of("SELECT 1").run(connection);
        }
        List<String[]> messages = Stream.of(notifications)
                .map(each -> each.getParameter().split(" ", 2))
                .toList();
        Stream.of(Topic.values())
                .filter(topic -> messages.stream().anyMatch(message -> message[0].equals(topic.name())))
                .forEach(changes::reload);
        return acknowledge(connection, Long.parseLong(messages.getLast()[1]));
    }

    private boolean acknowledge(Connection connection, long revision) throws SQLException {
        return Statement.of("UPDATE hosts SET revision = ? WHERE id = ?", revision, host)
                .run(connection);
    }

    @Override
    public void close() {
        listenConnection.close();
    }
}
