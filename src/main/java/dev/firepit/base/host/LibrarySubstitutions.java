package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.graalvm.nativeimage.c.function.CFunction;
import org.graalvm.nativeimage.c.type.CCharPointer;
import org.graalvm.nativeimage.c.type.CTypeConversion;

/**
 * Makes the native binary load Firepit's and SQLite's JNI libraries from memory. Both would otherwise be unpacked into
 * the temporary folder, which hardened hosts mount noexec. The JVM build never loads this class.
 */
final class LibrarySubstitutions {
    private static final int MFD_CLOEXEC = 1;
    private static final int STDERR = 2;

    private LibrarySubstitutions() {}

    @CFunction("memfd_create")
    private static native int memfdCreate(CCharPointer name, int flags);

    @CFunction("close")
    private static native int close(int descriptor);

    /** A standard stream that the caller closed must not become the library. */
    private static int createAboveStandardStreams(CCharPointer name) {
        int descriptor = memfdCreate(name, MFD_CLOEXEC);
        if (descriptor < 0 || descriptor > STDERR) {
            return descriptor;
        }
        int higher = createAboveStandardStreams(name);
        var _ = close(descriptor);
        return higher;
    }

    /** The descriptor stays open: the loader knows a library by its path, so no later one may get the same number. */
    static void loadFromMemory(String name, byte[] library) {
        int descriptor;
        try (var cName = CTypeConversion.toCString(name)) {
            descriptor = createAboveStandardStreams(cName.get());
        }
        try {
            if (descriptor < 0) {
                throw new IOException("the kernel refused to make a file there");
            }
            Path file = Path.of("/proc/self/fd/" + descriptor);
            Files.write(file, library);
            System.load(file.toString());
        } catch (IOException | UnsatisfiedLinkError e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't load %s from memory (%s); this needs memfd_create and a mounted /proc"
                            .formatted(name, e.getMessage()),
                    e);
        }
    }

    @TargetClass(NativeLibrary.class)
    static final class OwnLoader {
        private OwnLoader() {}

        @Substitute
        static void loadBytes(String name, byte[] library) {
            loadFromMemory(name, library);
        }
    }

    @TargetClass(className = "org.sqlite.SQLiteJDBCLoader")
    static final class SqliteLoader {
        private SqliteLoader() {}

        @Substitute
        static boolean extractAndLoadLibraryFile(String resourceFolder, String name, String temporaryFolder) {
            NativeLibrary.loadResource(resourceFolder + "/" + name);
            return true;
        }

        @Substitute
        static void cleanup() {
            // Nothing is unpacked, so there are no old copies to delete.
        }
    }
}
