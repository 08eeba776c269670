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
        if (!loaded) {
            loadResource("/native/libfirepit.so");
            loaded = true;
        }
    }

    static void loadResource(String resource) {
        try (var library = requireNonNull(NativeLibrary.class.getResourceAsStream(resource), resource)) {
            loadBytes(resource.substring(resource.lastIndexOf('/') + 1), library.readAllBytes());
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + resource, e);
        }
    }

    /** The native binary needs no file for this; see {@link LibrarySubstitutions}. */
    private static void loadBytes(String name, byte[] library) {
        try {
            Path file = Files.createTempFile(null, name);
            try {
                Files.write(file, library);
                System.load(file.toString());
            } finally {
                Files.delete(file);
            }
        } catch (IOException | UnsatisfiedLinkError e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't load %s from %s (%s); on the JVM, that folder must be writable and not mounted noexec"
                            .formatted(name, System.getProperty("java.io.tmpdir"), e.getMessage()),
                    e);
        }
    }
}
