package dev.firepit.http.api.process;

import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessInfo;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A command's state as the API shows it. */
@Schema(
        name = "Process",
        requiredProperties = {"pid", "argv", "user", "pty", "startedAt", "outputBytes", "running"})
@RegisterForReflection
public record ProcessDocument(
        int pid,
        List<String> argv,

        @Schema(description = "Present if argv is only the start of the command's.") @Nullable
        Boolean argvTruncated,

        String user,
        boolean pty,
        Instant startedAt,

        @Schema(description = "The offset of its next byte of output.")
        long outputBytes,

        boolean running,

        @Schema(description = "128 + n after signal n.") @Nullable
        Integer exitCode,

        @Schema(description = "The signal that ended it, such as SIGKILL.") @Nullable
        String signal,

        @Nullable Boolean timedOut,

        @Schema(description = ExecResult.OOM_KILLED) @Nullable
        Boolean oomKilled) {
    static ProcessDocument of(ProcessInfo process) {
        return new ProcessDocument(
                process.pid(),
                process.argv(),
                process.history()
                        .map(ProcessInfo.History::argvTruncated)
                        .filter(truncated -> truncated)
                        .orElse(null),
                process.user(),
                process.pty(),
                process.startedAt(),
                process.outputBytes(),
                process.running(),
                process.exit().map(ProcessEvent.Exit::exitCode).orElse(null),
                process.exit().map(GuestSignal::nameOf).orElse(null),
                process.exit().map(ProcessEvent.Exit::timedOut).orElse(null),
                process.exit().map(ExecResult::oomKilledOf).orElse(null));
    }
}
