package dev.firepit.app.doctor;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.scratch.ScratchSettings;
import dev.firepit.app.server.Server;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.BackgroundServer;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * The doctor's scratch server, in a process of its own so that it can be killed. It serves until its standard input
 * closes, and then ends its VMs and deletes its folder. So it cleans up even after a doctor that was itself killed.
 */
public final class ScratchProcess {
    /** The hidden option of {@code serve} that makes it this server. */
    public static final String OPTION = "--for-doctor";

    static final int MAX_STORE_MIB = 4096;
    static final int WARM_VMS = 2;

    private static final String PREFIX = "firepit: ";
    private static final Duration STOP_TIMEOUT = Duration.ofMinutes(2);

    private final DataFolder folder;
    private final Process process;
    private final Thread logReader;
    private volatile String lastLine = "it printed nothing";

    ScratchProcess(DataFolder folder, int originPort, Consumer<String> log) {
        this.folder = folder;
        // In a session of its own, it doesn't get the terminal's Ctrl-C, so the doctor decides when it stops.
        var argv = new ArrayList<>(List.of(Subprocess.require("setsid").toString()));
        argv.addAll(BackgroundServer.thisProgram());
        argv.addAll(List.of("serve", OPTION, String.valueOf(originPort)));
        var command = new ProcessBuilder(argv).redirectErrorStream(true);
        // The doctor may run in a systemd unit, for which this server must not speak.
        command.environment().keySet().removeAll(List.of("NOTIFY_SOCKET", "WATCHDOG_USEC"));
        try {
            process = command.start();
        } catch (IOException e) {
            throw FirepitException.couldNot("start the scratch server", e);
        }
        logReader = Thread.ofPlatform().daemon().start(() -> readLog(log));
    }

    /** Runs in the new process. It takes the host's settings, so that no argument can aim it at a real data folder. */
    public static int serve(Settings host, int originPort) {
        // The defaults grow with the host, and most of the host may belong to a live server.
        Settings settings = ScratchSettings.of(host, DataFolder.of(host).doctor(), originPort)
                .with("store.step-mib", "1024")
                .with("store.floor-mib", "256")
                .with("store.max-mib", String.valueOf(MAX_STORE_MIB))
                .with("pool.min", "1")
                .with("pool.max", String.valueOf(WARM_VMS))
                .with("firecracker.spares", String.valueOf(WARM_VMS))
                .with("log.json", "false")
                .with("log.requests", "false");
        return Server.runScratch(settings, _ -> awaitEndOfInput());
    }

    /** A read can't be interrupted, as a signal to the server requires, so another thread does it. */
    private static void awaitEndOfInput() {
        try {
            Thread.ofPlatform().daemon().start(ScratchProcess::discardInput).join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void discardInput() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            // The doctor has gone, as at the end of the input.
        }
    }

    private void readLog(Consumer<String> log) {
        try (var output = process.inputReader(UTF_8)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                // Warnings from its shutdown may follow the line that says why it stopped.
                if (line.startsWith(PREFIX) || !lastLine.startsWith(PREFIX)) {
                    lastLine = line;
                }
                log.accept(line);
            }
        } catch (IOException e) {
            // Killing the process closes the stream.
        }
    }

    /** Waits until the server is ready, and returns a client of it. */
    ApiClient connect() {
        while (process.isAlive()) {
            Optional<ServerAddress> address = ServerAddress.read(folder);
            if (address.isPresent() && ServerAddress.isHealthy(address.get().url())) {
                try {
                    return new ApiClient(
                            address.get().url(),
                            Files.readString(folder.apiKey()).strip());
                } catch (IOException e) {
                    throw FirepitException.couldNot("read the scratch server's key", e);
                }
            }
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
        awaitLog();
        throw new FirepitException(
                HOST_FAULT,
                "the scratch server exited with status %d: %s"
                        .formatted(process.exitValue(), lastLine.replaceFirst("^" + PREFIX, "")));
    }

    /** Sends SIGKILL, and waits until the folder's lock is free. */
    void kill() {
        process.destroyForcibly().onExit().join();
        awaitLog();
    }

    /** Asks the server to clean up and exit, and kills it if it doesn't. */
    void stop() {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            // It has exited already.
        }
        process.onExit()
                .completeOnTimeout(process, STOP_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join();
        awaitLog();
        kill();
    }

    /** A program that the server started may keep the pipe open, so this doesn't wait for long. */
    private void awaitLog() {
        try {
            var _ = logReader.join(Duration.ofSeconds(2));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
