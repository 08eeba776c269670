package dev.firepit.base.catalog;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabPostgres;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.AgroalDataSourceListener;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks that a broken connection in the pool fails no call, as long as PostgreSQL itself answers. */
@Tag("fleet")
class BrokenConnectionsIT {
    private static final Statement SLOW = Statement.of("SELECT pg_sleep(0.2)");
    private static LabPostgres postgres;
    private static DatabaseUrl url;

    @BeforeAll
    static void start() {
        postgres = LabPostgres.start();
        url = LabCatalog.url(postgres);
        LabCatalog.migrate(url);
        postgres.sql("CREATE TABLE notes (text TEXT)");
    }

    @AfterAll
    static void stop() {
        postgres.close();
    }

    private static Postgres engine(AgroalDataSource pool) {
        return new Postgres(pool, url, "host");
    }

    /** Returns work whose first attempt runs the step and then loses its connection. */
    private static Catalog.Work<Boolean> breakingOnce(Runnable step) {
        var first = new AtomicBoolean(true);
        return connection -> {
            if (first.getAndSet(false)) {
                step.run();
                Statement.of("SELECT pg_terminate_backend(pg_backend_pid())").run(connection);
            }
            return SLOW.run(connection);
        };
    }

    private static void fill(AgroalDataSource pool, int size) throws SQLException {
        var held = new ArrayList<Connection>();
        while (held.size() < size) {
            held.add(pool.getConnection());
        }
        for (Connection connection : held) {
            connection.close();
        }
    }

    @Test
    void aRestartFailsNoCallHoweverLateThePoolDropsItsDeadConnections() throws SQLException {
        var mayFlush = new CompletableFuture<Boolean>();
        var late = new AgroalDataSourceListener() {
            @Override
            public void beforeConnectionFlush(Connection connection) {
                mayFlush.join();
            }
        };
        try (var pool = LabCatalog.pool(url, 8, late)) {
            fill(pool, 8);
            postgres.restart();

            assertThat(engine(pool).read(SLOW::run)).isTrue();
            assertThat(engine(pool).write(Statement.of("INSERT INTO notes VALUES ('once')")::run))
                    .isTrue();
            assertThat(postgres.sql("SELECT text FROM notes")).containsExactly("once");
        } finally {
            mayFlush.complete(true);
        }
    }

    @Test
    void oneBrokenConnectionEndsNoOtherWork() throws SQLException {
        try (var pool = LabCatalog.pool(url, 2);
                var busy = pool.getConnection()) {
            assertThat(engine(pool).read(breakingOnce(() -> {}))).isTrue();

            assertThat(SLOW.run(busy)).isTrue();
        }
    }

    @Test
    void aCallThatWaitsForAFullPoolGetsANewConnection() throws SQLException {
        try (var pool = LabCatalog.pool(url, 1)) {
            Postgres engine = engine(pool);
            List<CompletableFuture<Boolean>> waiting = new ArrayList<>();
            assertThat(engine.read(breakingOnce(() -> {
                        waiting.add(CompletableFuture.supplyAsync(() -> engine.read(SLOW::run)));
                        eventually().until(() -> pool.getMetrics().awaitingCount() == 1);
                    })))
                    .isTrue();

            assertThat(waiting.getFirst()).succeedsWithin(Deadlines.STEP).isEqualTo(true);
        }
    }

    @Test
    void anInterruptIsNoOutageAndIsKept() throws SQLException {
        try (var pool = LabCatalog.pool(url, 1);
                var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            var kept = threads.submit(() -> {
                Thread.currentThread().interrupt();
                return engine(pool).write(SLOW::run) && Thread.interrupted();
            });

            assertThat(kept).succeedsWithin(Deadlines.STEP).isEqualTo(true);
        }
    }
}
