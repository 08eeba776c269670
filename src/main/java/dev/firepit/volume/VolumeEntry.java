package dev.firepit.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A file in a volume, as a client sees it.
 *
 * @param target what a symbolic link holds
 */
public record VolumeEntry(
        String name,
        String path,
        @Nullable String escapedPath,
        FileStatus status,
        @Nullable String target) {
    private static final Instant EARLIEST = Instant.parse("0001-01-02T00:00:00Z");
    private static final Instant LATEST = Instant.parse("9999-12-30T00:00:00Z");

    static VolumeEntry of(VolumePath path, ConfinedFile file) throws ErrnoException {
        FileStatus status = file.status();
        return new VolumeEntry(
                path.name(),
                path.toString(),
                path.escaped().orElse(null),
                status,
                status.isSymlink() ? new String(file.readSymlink(), UTF_8) : null);
    }

    /** {@code file}, {@code directory} or {@code symlink}, or else the given word. */
    public String typeOr(String other) {
        return switch (status.type()) {
            case FileStatus.REGULAR -> "file";
            case FileStatus.FOLDER -> "directory";
            case FileStatus.SYMLINK -> "symlink";
            default -> other;
        };
    }

    /** A guest can give a file any time, and one that no client can parse would break a whole listing. */
    public static Instant printable(Instant time) {
        if (time.isBefore(EARLIEST)) {
            return EARLIEST;
        }
        return time.isAfter(LATEST) ? LATEST : time;
    }
}
