package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the JNI library that the binary carries. Not a static initializer, which the native build would run. */
final class NativeLibrary {
    private static boolean loaded;

    private NativeLibrary() {}

    static synchronized void load() {
        if (loaded) {
            return;
        }
        try (var library = requireNonNull(NativeLibrary.class.getResourceAsStream("/native/libfirepit.so"))) {
            Path file = Files.createTempFile("firepit", ".so");
            try {
                Files.write(file, library.readAllBytes());
                System.load(file.toString());
            } finally {
                Files.delete(file);
            }
        } catch (IOException | UnsatisfiedLinkError e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't load a helper library from %s (%s); that folder must be writable and not mounted noexec"
                            .formatted(System.getProperty("java.io.tmpdir"), e.getMessage()),
                    e);
        }
        loaded = true;
    }
}
