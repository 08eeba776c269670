package dev.firepit.volume.mount;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.lab.LabSandbox;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** One Python process in a sandbox, which keeps its open files and locks from one call to the next. */
record GuestPython(LabSandbox sandbox) {
    private static final String CALL =
            "until [ -p /tmp/code ]; do sleep 0.1; done; printf %s \"$1\" >/tmp/code; cat /tmp/answer";

    static GuestPython start(LabSandbox sandbox) {
        try (InputStream source = requireNonNull(GuestPython.class.getResourceAsStream("/guest/evaluator.py"))) {
            sandbox.start("python3", "-c", new String(source.readAllBytes(), UTF_8));
            return new GuestPython(sandbox);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs the lines, and returns the value of the last one, or the name of the errno that ended them. */
    String eval(String code) {
        return sandbox.run("sh", "-c", CALL, "sh", code);
    }
}
