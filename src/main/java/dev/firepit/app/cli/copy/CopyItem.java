package dev.firepit.app.cli.copy;

import dev.firepit.app.cli.terminal.Printer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.attribute.FileTime;

/**
 * One file, folder or link that {@code cp} copies.
 *
 * @param name a relative path with no empty, {@code .} or {@code ..} part
 * @param link a symlink's target, or the name of the item that a hard link shares; otherwise empty
 */
public record CopyItem(Kind kind, String name, int mode, FileTime modified, long size, String link) {
    enum Kind {
        FILE,
        FOLDER,
        SYMLINK,
        HARD_LINK,
        /** A device, socket or named pipe. */
        SPECIAL
    }

    /** Takes items in order, each folder before what is in it. */
    public interface Sink {
        void accept(CopyItem item, InputStream content) throws IOException;
    }

    public interface Source {
        void sendTo(Sink sink) throws IOException;
    }

    /** Joins two relative paths, either of which may be empty. */
    static String join(String folder, String name) {
        return folder.isEmpty() || name.isEmpty() ? folder + name : folder + "/" + name;
    }

    void noteSkipped() {
        Printer.note("skipped %s, which is a device, socket or named pipe".formatted(name));
    }
}
