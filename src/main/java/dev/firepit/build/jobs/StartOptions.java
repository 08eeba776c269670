package dev.firepit.build.jobs;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.ImageService;
import dev.firepit.sandbox.template.StartCommand;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a build asks for its start command. Whatever is null is inherited from the template or image that it builds on.
 *
 * @param once is inherited only along with the start command
 * @param defaultStart whether the image's ENTRYPOINT and CMD may be the start command
 */
public record StartOptions(
        @Nullable String start,
        @Nullable String ready,
        @Nullable Integer readySeconds,
        @Nullable Boolean once,
        @Nullable Boolean defaultStart,
        @Nullable Boolean systemd) {
    private static final int MAX_COMMAND_LENGTH = 32 * 1024;

    public StartOptions {
        checkCommand("start", start);
        checkCommand("ready", ready);
        RequestLimits.checkRange("readySeconds", readySeconds, 1, 3600);
        if (start != null && Boolean.TRUE.equals(defaultStart)) {
            throw FirepitException.invalid("defaultStart", "can't go with a start command; leave one out");
        }
    }

    private static void checkCommand(String field, @Nullable String script) {
        if (script != null && (script.isBlank() || script.length() > MAX_COMMAND_LENGTH || script.contains("\0"))) {
            throw FirepitException.invalid(
                    field, "must be a shell command of 1 to %d characters, with no NUL".formatted(MAX_COMMAND_LENGTH));
        }
    }

    /** Whether it asks for no change to what is inherited. */
    boolean isEmpty() {
        return Stream.of(start, ready, once, defaultStart, systemd).allMatch(Objects::isNull);
    }

    /** Lays these options over what the build's base and its Dockerfile say. */
    StartCommand applyTo(StartCommand inherited, NetworkPolicy network) {
        ImageService service = inherited.service();
        service = service.withOff(start != null || (defaultStart == null ? service.off() : !defaultStart));
        // A template with a script has its image's command turned off, so one that runs here has replaced the script.
        boolean replaced = start != null || (inherited.start() != null && service.runs());
        boolean dropped = inherited.usesDefault() && !service.runs();
        StartCommand base = replaced || dropped ? StartCommand.NONE : inherited;
        var command = new StartCommand(
                        start == null ? base.start() : start,
                        ready == null ? base.ready() : ready,
                        requireNonNullElse(
                                readySeconds,
                                ready == null ? base.timeoutSeconds() : StartCommand.DEFAULT_TIMEOUT_SECONDS),
                        network,
                        requireNonNullElse(once, base.once()))
                .withService(service)
                .withSystemd(requireNonNullElse(systemd, inherited.systemd()));
        if (Boolean.TRUE.equals(once) && !command.startsProcesses()) {
            throw FirepitException.invalid("startOnce", "there is no start command; give one, or leave this out");
        }
        return command.isEmpty() ? StartCommand.NONE.withService(service) : command;
    }
}
