package dev.firepit.lab;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Debian's PostgreSQL, with a new cluster that holds one empty database. It keeps its port across restarts. */
public final class LabPostgres implements AutoCloseable {
    private static final String ROLE = "firepit";
    private static final String PASSWORD = "lab-only-password";

    private final Daemon daemon = new Daemon("postgres");
    private final String folder = daemon.folder().toString();
    private final String port = String.valueOf(Daemon.freePort());
    private final String address;

    private LabPostgres(String address) {
        this.address = address;
    }

    public static LabPostgres start() {
        return start("127.0.0.1");
    }

    /** Listens on one of the lab's own addresses. */
    public static LabPostgres start(String address) {
        var postgres = new LabPostgres(address);
        CommandResult.of("chown", "postgres:", postgres.folder).succeeded();
        postgres.run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", postgres.folder + "/data")
                .succeeded();
        String access = "local all all trust\nhost all all samenet scram-sha-256\n";
        CommandResult.of("sh", "-c", "printf %s \"$0\" >\"$1\"", access, postgres.folder + "/data/pg_hba.conf")
                .succeeded();
        postgres.restart();
        postgres.psql("postgres", "postgres", "CREATE ROLE %s LOGIN PASSWORD '%s'".formatted(ROLE, PASSWORD));
        postgres.psql("postgres", "postgres", "CREATE DATABASE %s OWNER %s".formatted(ROLE, ROLE));
        return postgres;
    }

    /** For {@code FIREPIT_DATABASE_URL}. */
    public String url() {
        return "postgresql://%s:%s@%s:%s/%s".formatted(ROLE, PASSWORD, address, port, ROLE);
    }

    /** Runs SQL in that database, and returns its rows with {@code |} between the columns. */
    public List<String> sql(String statement) {
        return psql(ROLE, ROLE, statement);
    }

    /** Does a fast shutdown, which drops every connection, as Debian's unit does. */
    public void stop() {
        daemon.stop("INT");
    }

    void startIfDown() {
        if (!daemon.isUp()) {
            restart();
        }
    }

    /** Stops it if it runs, starts it, and waits until it takes connections. */
    public void restart() {
        stop();
        daemon.start(
                command("postgres", "-D", folder + "/data", "-k", folder, "-h", address, "-p", port),
                () -> run("pg_isready", "-h", folder, "-p", port).exitCode() == 0);
    }

    private List<String> psql(String role, String database, String statement) {
        return run("psql", "-XAtq", "-h", folder, "-p", port, "-U", role, "-c", statement, database)
                .succeeded()
                .stdout()
                .lines()
                .toList();
    }

    private CommandResult run(String program, String... arguments) {
        var builder = new ProcessBuilder(command(program, arguments))
                .directory(daemon.folder().toFile());
        return CommandResult.of(builder, new byte[0], Deadlines.STEP);
    }

    /** PostgreSQL refuses to run as root. */
    private static List<String> command(String program, String... arguments) {
        Path newest = Footprint.list(Path.of("/usr/lib/postgresql")).stream()
                .filter(version -> Files.exists(version.resolve("bin/postgres")))
                .max(Comparator.naturalOrder())
                .orElseThrow(() -> new AssertionError("PostgreSQL isn't installed; run scripts/test"));
        var command = new ArrayList<>(List.of("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"));
        command.add(newest.resolve("bin").resolve(program).toString());
        command.addAll(List.of(arguments));
        return command;
    }

    @Override
    public void close() {
        try (daemon) {
            stop();
        }
    }
}
