package dev.firepit.http.api.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.vm.agent.ProcessSpec;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request to run a command in a sandbox. */
@Schema(description = "Give either argv or shell.")
@RegisterForReflection
public record Command(
        @Schema(description = "A program and its arguments, run without a shell.") @Nullable
        List<String> argv,

        @Schema(description = "A script for /bin/bash -l -c, or for /bin/sh where there is no bash.") @Nullable
        String shell,

        @Schema(description = "A name or a uid, and optionally :GROUP. Default: the template's.") @Nullable
        String user,

        @Schema(description = "Default: the template's working folder, or else the user's home.") @Nullable
        String cwd,

        @Schema(description = "Laid over the sandbox's variables.") @Nullable
        Map<String, String> env,

        @Schema(description = "Kill the whole process tree after this long.") @Nullable
        Integer timeoutSeconds,

        @Schema(description = "The command's whole input.") @Nullable
        String stdin,

        @Schema(description = "Keep the input open for the stdin route.") @Nullable
        Boolean openStdin,

        @Nullable TerminalSize pty)
        implements RequestDocument {
    /** The command for a WebSocket's terminal: a login shell, unless it names another program. */
    Command forTerminal(SandboxAccess access) {
        FieldChecks.required("pty", pty);
        if (stdin != null) {
            throw FirepitException.invalid("stdin", "has no use here; send input as binary messages");
        }
        return argv != null || shell != null
                ? this
                : new Command(
                        List.of(access.shell(), "-l"), null, user, cwd, env, timeoutSeconds, null, openStdin, pty);
    }

    ProcessSpec toSpec(SandboxAccess access) {
        boolean staysOpen = Boolean.TRUE.equals(openStdin);
        if (stdin != null) {
            FieldChecks.wellFormed("stdin", stdin);
            if (staysOpen) {
                throw FirepitException.invalid("openStdin", "can't go with stdin, which ends the input; give one");
            }
        }
        return access.processSpec(
                arguments(access),
                Optional.ofNullable(user).map(name -> FieldChecks.name("user", name)),
                Optional.ofNullable(cwd).map(path -> FieldChecks.name("cwd", path)),
                FieldChecks.environment(env),
                staysOpen || stdin != null,
                Optional.ofNullable(pty).map(size -> size.toWindowSize("pty.")),
                Optional.ofNullable(timeoutSeconds)
                        .map(limit ->
                                Duration.ofSeconds(FieldChecks.within("timeoutSeconds", limit, 1, Integer.MAX_VALUE))));
    }

    Optional<byte[]> wholeInput() {
        return Optional.ofNullable(stdin).map(text -> text.getBytes(UTF_8));
    }

    private List<String> arguments(SandboxAccess access) {
        if (shell != null) {
            if (argv != null) {
                throw FirepitException.invalid("shell", "can't go with argv; give one of them");
            }
            return List.of(access.shell(), "-l", "-c", "--", FieldChecks.withoutNul("shell", shell));
        }
        if (argv == null) {
            throw FirepitException.invalid("argv", "is missing; give argv, such as [\"ls\", \"-l\"], or shell");
        }
        for (int i = 0; i < argv.size(); i++) {
            FieldChecks.withoutNul("argv[" + i + "]", argv.get(i));
        }
        return argv;
    }
}
