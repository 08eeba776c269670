package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.host.HostInfo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.URI;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.awaitility.core.ConditionTimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The product on a data folder of its own. Closing takes it down, and fails if it crashed or left anything on the host.
 */
public final class LabServer implements AutoCloseable {
    private static final int LOG_TAIL_LINES = 40;
    private static final List<String> INHERITED = List.of(
            "FIREPIT_CACHE_DIR", "FIREPIT_VMM", "FIREPIT_FIRECRACKER_DIR", "FIREPIT_FIRECRACKER_KERNEL_ARGUMENTS");
    private static final List<LabServer> OPEN = new CopyOnWriteArrayList<>();

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>();
    private final Footprint footprint;
    private String binary = binary();
    private List<String> commandPrefix = List.of();
    private @Nullable URI front;
    private @Nullable Process process;

    private LabServer(Path folder, Map<String, String> settings) {
        this.folder = folder;
        if (!HostInfo.hasHardwareVirtualisation()) {
            // A fleet's hosts listen beyond loopback, where emulation must be asked for.
            environment.put("FIREPIT_VMM", "qemu");
        }
        INHERITED.stream()
                .filter(System.getenv()::containsKey)
                .forEach(name -> environment.put(name, System.getenv(name)));
        environment.put("FIREPIT_DATA_DIR", dataDir().toString());
        environment.put("FIREPIT_LISTEN", "127.0.0.1:0");
        // Many tests count a server's VMMs.
        environment.put("FIREPIT_FIRECRACKER_SPARES", "0");
        // No server may ask a cloud's metadata service. A test that turns this on names a mock on loopback.
        environment.put("AWS_EC2_METADATA_DISABLED", "true");
        // The defaults grow with the machine, and the lab has many stores on one disk.
        environment.put("FIREPIT_STORE_STEP_MIB", "2048");
        environment.put("FIREPIT_STORE_FLOOR_MIB", "1024");
        environment.putAll(settings);
        footprint = new Footprint(dataDir());
    }

    public static LabServer start() {
        return start(Map.of());
    }

    /** Starts a server with extra {@code FIREPIT_*} variables, and waits until it is healthy. */
    public static LabServer start(Map<String, String> settings) {
        LabServer server = unstarted(settings);
        try {
            server.restart();
            return server;
        } catch (RuntimeException | AssertionError e) {
            try (server) {
                throw e;
            }
        }
    }

    /** A fresh data folder with no server yet, for commands that start one by themselves. */
    public static LabServer unstarted(Map<String, String> settings) {
        ClosedNetwork.require();
        try {
            Path folder = Files.createTempDirectory("firepit-lab").toRealPath();
            // VMMs run under uids of their own and must get through to their files.
            Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
            var server = new LabServer(folder, settings);
            OPEN.add(server);
            return server;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<LabServer> openServers() {
        return List.copyOf(OPEN);
    }

    public static String binary() {
        return Installed.path("FIREPIT_TEST_BINARY");
    }

    public Path dataDir() {
        return folder.resolve("data");
    }

    /** Where clients call it: its own port, or that of another host of its fleet. */
    public URI url() {
        return front != null ? front : ownUrl();
    }

    /** Whether clients reach it through another host of a fleet. */
    public boolean inFleet() {
        return front != null;
    }

    /** The server's own URL, whose port changes with each restart. */
    public URI ownUrl() {
        return URI.create(serverJson().path("url").asText());
    }

    public long pid() {
        return serverJson().path("pid").asLong();
    }

    public String key() {
        String key = environment.get("FIREPIT_API_KEY");
        return key != null ? key : read(dataDir().resolve("api-key")).strip();
    }

    public LabClient api() {
        return new LabClient(this);
    }

    /** The variables with which the command line finds this server. */
    public Map<String, String> env() {
        return Map.copyOf(environment);
    }

    /** The product's command line, aimed at this data folder and not yet started. */
    public ProcessBuilder command(String... arguments) {
        var command = new ArrayList<>(commandPrefix);
        command.add(binary);
        command.addAll(List.of(arguments));
        var builder = new ProcessBuilder(command);
        // A developer's own FIREPIT_URL would point the tests at a real server.
        builder.environment().keySet().removeIf(name -> name.startsWith("FIREPIT_") || name.startsWith("AWS_"));
        builder.environment().putAll(environment);
        return builder;
    }

    public CommandResult cli(String... arguments) {
        return cli(new byte[0], arguments);
    }

    public CommandResult cli(byte[] stdin, String... arguments) {
        return CommandResult.of(command(arguments), stdin, Deadlines.BOOT);
    }

    /** The VMM processes of this data folder, pooled ones included. */
    public List<ProcessHandle> vmms() {
        return footprint.vmms();
    }

    /** The names of the folders in {@code store/vms}. */
    public List<String> vmFolders() {
        return footprint.vmFolders();
    }

    /** The entries of a folder of the store, such as {@code snapshots}. */
    public List<Path> stored(String name) {
        return Footprint.list(dataDir().resolve("store").resolve(name));
    }

    /** Runs a step that must make one snapshot, and returns its folder. */
    public Path snapshotMadeBy(Runnable step) {
        List<Path> before = stored("snapshots");
        step.run();
        var made = new ArrayList<>(stored("snapshots"));
        made.removeAll(before);
        assertThat(made).as("new snapshots").hasSize(1);
        return made.getFirst();
    }

    /** Changes the executable for the next start or command. */
    public void useBinary(String executable) {
        binary = executable;
    }

    /** Makes later commands and servers run in that machine's network namespace. */
    void moveTo(LabMachine machine) {
        commandPrefix = machine.nsenterPrefix();
    }

    /** Makes the tests' clients and the command line call the other server instead. */
    void routeClientsThrough(LabServer other) {
        front = other.ownUrl();
        set("FIREPIT_URL", front.toString());
    }

    /** Changes a variable for the next start. */
    public void set(String variable, String value) {
        environment.put(variable, value);
    }

    /** What every thread of the server is doing, virtual ones included. */
    public String threadDump() {
        try {
            int before = log().length();
            new Proc(pid()).signal("USR1");
            return Deadlines.eventually()
                    .until(() -> log().substring(before), added -> added.contains("thread dump ends"));
        } catch (ConditionTimeoutException | UncheckedIOException | AssertionError e) {
            return "no thread dump: " + e;
        }
    }

    void startIfDown() {
        if (process == null || !process.isAlive()) {
            restart();
        }
    }

    /** Sends SIGTERM and waits for the exit. */
    public void stop() {
        terminate(false);
    }

    /** Sends SIGKILL and waits for the exit. */
    public void kill() {
        terminate(true);
    }

    private void terminate(boolean forcibly) {
        Process running = process;
        if (running == null) {
            return;
        }
        if (forcibly) {
            running.destroyForcibly();
        } else {
            running.destroy();
        }
        running.onExit().orTimeout(Deadlines.STEP.toMillis(), MILLISECONDS).join();
        process = null;
    }

    /** Stops the server if it runs, starts another on the same data folder, and waits until that is healthy. */
    public void restart() {
        restartAs("serve");
    }

    public void restartAs(String... arguments) {
        stop();
        try {
            ProcessBuilder builder = command(arguments);
            Process started = builder.redirectErrorStream(true)
                    .redirectOutput(
                            Redirect.appendTo(folder.resolve("serve.log").toFile()))
                    .start();
            process = started;
            // A fleet's host may first wait for another's template to pass through the bucket.
            Duration timeout = Deadlines.BOOT.multipliedBy(builder.environment().containsKey("FIREPIT_S3_URL") ? 3 : 1);
            Deadlines.eventually().atMost(timeout).until(() -> !started.isAlive() || isHealthy(started));
            assertThat(started.isAlive())
                    .as(() -> "the server exited\n" + logTail())
                    .isTrue();
            footprint.recordResources();
        } catch (IOException | ConditionTimeoutException e) {
            throw new AssertionError("the server didn't start\n" + logTail(), e);
        }
    }

    private boolean isHealthy(Process started) {
        try {
            return pid() == started.pid()
                    && api().send(HttpRequest.newBuilder(ownUrl().resolve("/health")))
                                    .status()
                            == 200;
        } catch (UncheckedIOException e) {
            return false;
        }
    }

    private JsonNode serverJson() {
        return LabClient.parse(read(dataDir().resolve("server.json")));
    }

    /** What the servers on this data folder have printed, one that a command started included. */
    public String log() {
        var log = new StringBuilder();
        for (Path file : List.of(folder.resolve("serve.log"), dataDir().resolve("server.log"))) {
            log.append(Files.exists(file) ? read(file) : "");
        }
        return log.toString();
    }

    public String logTail() {
        List<String> lines = log().lines().toList();
        return "--- the log of %s ends:%n%s"
                .formatted(
                        dataDir(),
                        String.join("\n", lines.subList(Math.max(0, lines.size() - LOG_TAIL_LINES), lines.size())));
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** After a failure the folder stays, for inspection. */
    @Override
    public void close() {
        if (!OPEN.remove(this)) {
            return;
        }
        try {
            footprint.recordResources();
            cli("down", "--yes").succeeded();
            footprint.assertReleased();
            assertThat(log().lines()).noneMatch(line -> line.startsWith("firepit: this is a bug"));
        } catch (AssertionError | ConditionTimeoutException e) {
            throw new AssertionError(e.getMessage() + "\n" + logTail(), e);
        } finally {
            kill();
        }
        CommandResult.of("rm", "-rf", "--one-file-system", folder.toString()).succeeded();
    }
}
