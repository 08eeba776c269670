package dev.firepit.sandbox.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.vm.agent.EntryPair;
import dev.firepit.vm.agent.FileInfo;
import java.util.Locale;

/**
 * A path at which two disks differ. The type and size are those on the second disk, unless the path was removed.
 *
 * @param folder in ISO 8859-1, like the entry's name, and empty for the root
 */
public record Difference(String folder, EntryPair entry) {
    public enum Change {
        ADDED,
        CHANGED,
        REMOVED;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The absolute path, with U+FFFD for bytes that aren't UTF-8. */
    public String path() {
        String raw = entry.name().equals(".") ? "/" : folder + "/" + entry.name();
        return new String(raw.getBytes(ISO_8859_1), UTF_8);
    }

    public Change change() {
        if (!entry.before().exists()) {
            return Change.ADDED;
        }
        return entry.after().exists() ? Change.CHANGED : Change.REMOVED;
    }

    public FileInfo.Type type() {
        return latest().type();
    }

    /** This is 0 for a directory. */
    public long size() {
        return latest().size();
    }

    private EntryPair.Inode latest() {
        return entry.after().exists() ? entry.after() : entry.before();
    }
}
