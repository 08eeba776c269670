package dev.firepit.build.jobs;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.StartCommand;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to build a template. If {@code start} is null, the base template's start command is inherited.
 *
 * @param startOnce if null, it is false for a new start command, and is inherited along with an inherited one
 * @param network what its steps and its start command may reach
 */
public record BuildRequest(
        BuildSource source,
        @Nullable String start,
        @Nullable String ready,
        int readySeconds,
        @Nullable Boolean startOnce,
        NetworkPolicy network,
        List<ImageSource.Login> logins,
        boolean noCache) {
    public static final NetworkPolicy PUBLIC_INTERNET =
            new NetworkPolicy(List.of("*"), List.of(), List.of(), List.of());

    private static final int MAX_COMMAND_LENGTH = 32 * 1024;

    public BuildRequest {
        checkCommand("start", start);
        checkCommand("ready", ready);
        RequestLimits.checkRange("readySeconds", readySeconds, 1, 3600);
    }

    private static void checkCommand(String field, @Nullable String script) {
        if (script != null && (script.isBlank() || script.length() > MAX_COMMAND_LENGTH || script.contains("\0"))) {
            throw FirepitException.invalid(
                    field, "must be a shell command of 1 to %d characters, with no NUL".formatted(MAX_COMMAND_LENGTH));
        }
    }

    BuildRequest with(NetworkPolicy checked) {
        return new BuildRequest(source, start, ready, readySeconds, startOnce, checked, logins, noCache);
    }

    StartCommand startCommand(StartCommand inherited) {
        if (start != null) {
            return new StartCommand(start, ready, readySeconds, network, requireNonNullElse(startOnce, false));
        }
        boolean once = requireNonNullElse(startOnce, inherited.once());
        if (once && inherited.start() == null) {
            throw FirepitException.invalid("startOnce", "there is no start command; give one, or leave this out");
        }
        return inherited.isEmpty() && ready == null
                ? StartCommand.NONE
                : new StartCommand(
                        inherited.start(),
                        ready == null ? inherited.ready() : ready,
                        ready == null ? inherited.timeoutSeconds() : readySeconds,
                        network,
                        once);
    }
}
