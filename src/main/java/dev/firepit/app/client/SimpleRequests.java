package dev.firepit.app.client;

import dev.firepit.http.api.process.Command;
import dev.firepit.http.api.sandbox.MountDocument;
import dev.firepit.http.api.sandbox.NewSandbox;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Requests that set one field and leave the rest to the server, for {@code doctor} and the benchmark. */
public final class SimpleRequests {
    private SimpleRequests() {}

    public static NewSandbox defaultSandbox() {
        return sandbox(null, null, null, null);
    }

    public static NewSandbox sandboxFromTemplate(String template) {
        return sandbox(template, null, null, null);
    }

    public static NewSandbox sandboxFromCheckpoint(String checkpoint) {
        return sandbox(null, checkpoint, null, null);
    }

    public static NewSandbox sandboxWithMemory(int memoryMib) {
        return sandbox(null, null, memoryMib, null);
    }

    public static NewSandbox sandboxWithTtl(int ttlSeconds) {
        return sandbox(null, null, null, ttlSeconds);
    }

    public static Command command(List<String> argv) {
        return new Command(argv, null, null, null, null, null, null, null, null);
    }

    public static Command shellCommand(String script) {
        return new Command(null, script, null, null, null, null, null, null, null);
    }

    public static NewSandbox withVolume(MountDocument mount) {
        return new NewSandbox(
                null, null, null, null, null, null, null, null, null, null, null, null, null, List.of(mount));
    }

    private static NewSandbox sandbox(
            @Nullable String template,
            @Nullable String checkpoint,
            @Nullable Integer memoryMib,
            @Nullable Integer ttlSeconds) {
        return new NewSandbox(
                null,
                template,
                checkpoint,
                null,
                null,
                memoryMib,
                null,
                null,
                null,
                null,
                null,
                null,
                ttlSeconds,
                null);
    }
}
