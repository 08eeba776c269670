package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.FolderSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * Sends the server's notifications to systemd, and starts the service for the command line. On a host without systemd,
 * notifications do nothing.
 */
public final class Systemd {
    private static final String UNIT = "firepit.service";

    private Systemd() {}

    /** Whether systemd started this process as the service. */
    public static boolean supervises() {
        return System.getenv("NOTIFY_SOCKET") != null;
    }

    /** Sends a state such as {@code READY=1}. */
    public static void notifyState(String state) {
        String socket = System.getenv("NOTIFY_SOCKET");
        if (socket == null) {
            return;
        }
        NativeLibrary.load();
        try {
            byte[] path = socket.replaceFirst("^@", "\0").getBytes(UTF_8);
            Syscalls.check(Syscalls.sendDatagram(path, state.getBytes(UTF_8)), socket);
        } catch (IOException e) {
            throw FirepitException.couldNot("notify systemd", e);
        }
    }

    /** How long systemd waits for a {@code WATCHDOG=1} before it restarts the server. */
    public static Optional<Duration> watchdog() {
        return Optional.ofNullable(System.getenv("WATCHDOG_USEC"))
                .map(micros -> Duration.ofNanos(Long.parseLong(micros) * 1000));
    }

    public static boolean logsToJournal() {
        try {
            Path errors = Path.of("/proc/self/fd/2");
            // Children inherit the variable, whatever their output is.
            return (Files.getAttribute(errors, "unix:dev") + ":" + Files.getAttribute(errors, "unix:ino"))
                    .equals(System.getenv("JOURNAL_STREAM"));
        } catch (IOException e) {
            return false;
        }
    }

    /** Whether this folder's server is the package's service, beside which no other should be started. */
    public static boolean managesFolder(DataFolder data) {
        return data.root().equals(Path.of(FolderSettings.DEFAULT_DATA_DIR))
                && Files.exists(Path.of("/run/systemd/system"))
                && Files.exists(Path.of("/usr/lib/systemd/system", UNIT));
    }

    /** Where root finds a credential of the running service. */
    public static Path credential(String name) {
        return Path.of("/run/credentials", UNIT, name);
    }

    /** Returns once the service is ready. */
    public static void startService() {
        try {
            Subprocess.runSlow("systemctl", "start", UNIT);
        } catch (FirepitException e) {
            String last = Subprocess.run("journalctl", "--identifier=firepit", "--lines=1", "--output=cat");
            throw new FirepitException(
                    HOST_FAULT,
                    "%s didn't start: %s (`journalctl -t firepit` has more)"
                            .formatted(UNIT, last.replaceFirst("^firepit: ", "")),
                    e);
        }
    }
}
