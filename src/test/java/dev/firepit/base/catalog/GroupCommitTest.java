package dev.firepit.base.catalog;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Catalog.Work;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.sqlite.SQLiteCommitListener;
import org.sqlite.SQLiteConnection;
import org.sqlite.SQLiteDataSource;

/** Writers that queue up share a commit, and each still succeeds or fails as it would have alone. */
class GroupCommitTest {
    private final AtomicInteger commits = new AtomicInteger();
    private SQLiteDataSource source;
    private Sqlite sqlite;

    @BeforeEach
    void open(@TempDir Path folder) {
        source = new SQLiteDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                Connection connection = super.getConnection();
                connection.unwrap(SQLiteConnection.class).addCommitListener(new SQLiteCommitListener() {
                    @Override
                    public void onCommit() {
                        commits.incrementAndGet();
                    }

                    @Override
                    public void onRollback() {}
                });
                return connection;
            }
        };
        source.setUrl(Sqlite.url(folder.resolve("catalog.db")));
        sqlite = new Sqlite(source);
        sqlite.write(Statement.of("CREATE TABLE numbers (n INTEGER PRIMARY KEY)")::run);
        sqlite.write(
                Statement.of("CREATE TABLE later (n INTEGER REFERENCES numbers DEFERRABLE INITIALLY DEFERRED)")::run);
        commits.set(0);
    }

    @Test
    void queuedWritersShareOneCommit() {
        queue(List.of(insert(1), insert(2), insert(3))).forEach(CompletableFuture::join);

        assertThat(numbers()).containsExactly(1, 2, 3);
        assertThat(commits).hasValue(1);
    }

    @Test
    void aRefusalUndoesOnlyItsOwnWrites() {
        var refusal = FirepitException.invalid("n", "is refused");
        Work<Boolean> refused = connection -> {
            insert(2).on(connection);
            throw refusal;
        };

        var results = queue(List.of(insert(1), refused, insert(3)));

        assertThatThrownBy(results.get(1)::join).cause().isSameAs(refusal);
        assertThat(results.get(0).join() && results.get(2).join()).isTrue();
        assertThat(numbers()).containsExactly(1, 3);
        assertThat(commits).hasValue(1);
    }

    @Test
    void aFailedStatementFailsOnlyItsOwnWriter() {
        assertFailsAlone(Statement.of("INSERT INTO numbers VALUES ('text')")::run);
    }

    @Test
    void aFailedCommitFailsOnlyTheWriterThatCausedIt() {
        assertFailsAlone(Statement.of("INSERT INTO later VALUES (99)")::run);
    }

    @Test
    void aWriterBehindOneThatIsStuckFailsAndWritesNothing() {
        sqlite = new Sqlite(source, new WaitLimit(Duration.ofMillis(20), ErrorCode.CATALOG_BUSY, "try later"));

        sqlite.write(connection -> {
            assertThatThrownBy(CompletableFuture.supplyAsync(() -> sqlite.write(insert(2)))::join)
                    .hasMessageContaining("for an earlier write to the catalog");
            return insert(1).on(connection);
        });

        sqlite.write(insert(3));
        assertThat(numbers()).containsExactly(1, 3);
    }

    private void assertFailsAlone(Work<Boolean> failing) {
        var results = queue(List.of(insert(1), failing, insert(3)));

        assertThatThrownBy(results.get(1)::join).hasMessageContaining("couldn't write the catalog");
        assertThat(results.get(0).join() && results.get(2).join()).isTrue();
        assertThat(numbers()).containsExactly(1, 3);
    }

    /** Queues the writers in order, behind one that holds the lock and changes nothing. */
    private List<CompletableFuture<Boolean>> queue(List<Work<Boolean>> writers) {
        var results = new ArrayList<CompletableFuture<Boolean>>();
        sqlite.write(_ -> {
            for (Work<Boolean> writer : writers) {
                results.add(CompletableFuture.supplyAsync(() -> sqlite.write(writer), step -> {
                    Thread thread = Thread.startVirtualThread(step);
                    eventually().until(() -> thread.getState() == Thread.State.TIMED_WAITING);
                }));
            }
            return true;
        });
        return results;
    }

    private static Work<Boolean> insert(int number) {
        return Statement.of("INSERT INTO numbers VALUES (?)", number)::run;
    }

    private List<Integer> numbers() {
        return sqlite.read(
                connection -> Statement.of("SELECT n FROM numbers ORDER BY n").query(connection, row -> row.getInt(1)));
    }
}
