package dev.firepit.sandbox.template;

import dev.firepit.base.error.FirepitException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an image or a Dockerfile says that its containers run. If it also exposes a port or has a health check, that is
 * the template's default start command. It is stored either way, since a Dockerfile that builds on the template may add
 * to it.
 *
 * @param exposes whether any port is exposed, of any protocol
 * @param tcpPorts the first of the exposed TCP ports
 * @param healthCheck the check's arguments, or none
 * @param off whether the build chose not to run it
 * @param failure why it failed when the build tried it
 */
@RegisterForReflection
public record ImageService(
        List<String> entrypoint,
        List<String> cmd,
        boolean exposes,
        List<Integer> tcpPorts,
        List<String> healthCheck,
        boolean off,
        @Nullable String failure) {
    public static final ImageService NONE =
            new ImageService(List.of(), List.of(), false, List.of(), List.of(), false, null);

    /** The ready check tries each of them twice a second. */
    private static final int MAX_PORTS = 32;

    private static final int MAX_COMMAND_LENGTH = 32 * 1024;
    private static final Pattern PORTS =
            Pattern.compile("(?:.*:)?(\\d{1,5})(?:-(\\d{1,5}))?(?:/(tcp|udp|sctp)?)?", Pattern.CASE_INSENSITIVE);
    private static final Pattern INIT = Pattern.compile("(exec )?(/usr)?/(sbin/init|lib/systemd/systemd)");
    private static final Pattern PLAIN_WORD = Pattern.compile("[\\w@%+=:,./-]+");

    public ImageService {
        entrypoint = checked("ENTRYPOINT", entrypoint);
        cmd = checked("CMD", cmd);
        tcpPorts = List.copyOf(tcpPorts);
        healthCheck = checked("HEALTHCHECK", healthCheck);
    }

    private static List<String> checked(String instruction, List<String> words) {
        if (String.join(" ", words).length() > MAX_COMMAND_LENGTH) {
            throw FirepitException.invalid(
                    instruction, "is longer than %d characters; move it into a script".formatted(MAX_COMMAND_LENGTH));
        }
        // Docker reads a list of one empty word as no command.
        return words.equals(List.of("")) ? List.of() : List.copyOf(words);
    }

    /** Whether sandboxes run it. */
    public boolean runs() {
        return !off && failure == null && !argv().isEmpty() && (exposes || !healthCheck.isEmpty());
    }

    /** Whether the command is the system's init, which can't run beside systemd. */
    boolean startsInit() {
        return !argv().isEmpty() && INIT.matcher(argv().getLast()).matches();
    }

    public List<String> argv() {
        return Stream.concat(entrypoint.stream(), cmd.stream()).toList();
    }

    /** A new command runs even if the base template's was turned off. */
    public ImageService withCommand(List<String> newEntrypoint, List<String> newCmd) {
        return new ImageService(newEntrypoint, newCmd, exposes, tcpPorts, healthCheck, false, failure);
    }

    /** Adds a port or a range as EXPOSE gives it, such as {@code 80}, {@code 53/udp} or {@code 8000-8010/tcp}. */
    public ImageService exposing(String ports) {
        Matcher parts = PORTS.matcher(ports);
        int first = parts.matches() ? Integer.parseInt(parts.group(1)) : -1;
        int last = first < 0 || parts.group(2) == null ? first : Integer.parseInt(parts.group(2));
        if (first < 0 || last < first || last > 65_535) {
            throw FirepitException.invalid(
                    "EXPOSE", "'%.40s' is no port; write one such as 8000, 53/udp or 8000-8010".formatted(ports));
        }
        boolean tcp = parts.group(3) == null || parts.group(3).equalsIgnoreCase("tcp");
        IntStream added = tcp ? IntStream.rangeClosed(Math.max(1, first), last) : IntStream.empty();
        List<Integer> all = Stream.concat(tcpPorts.stream(), added.boxed())
                .distinct()
                .limit(MAX_PORTS)
                .toList();
        return new ImageService(entrypoint, cmd, true, all, healthCheck, off, failure);
    }

    public ImageService withHealthCheck(List<String> argv) {
        return new ImageService(entrypoint, cmd, exposes, tcpPorts, argv, off, failure);
    }

    /** Turns it off or on for a new build, which hasn't tried it yet. */
    public ImageService withOff(boolean newOff) {
        return new ImageService(entrypoint, cmd, exposes, tcpPorts, healthCheck, newOff, null);
    }

    public ImageService withFailure(String reason) {
        return new ImageService(entrypoint, cmd, exposes, tcpPorts, healthCheck, off, reason);
    }

    /** Writes arguments as a person would type them, for display only. */
    static String show(List<String> argv) {
        return argv.stream()
                .map(word -> PLAIN_WORD.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }
}
