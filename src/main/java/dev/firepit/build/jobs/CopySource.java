package dev.firepit.build.jobs;

import java.io.InputStream;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;

/** Where a COPY reads. */
interface CopySource {
    /**
     * One file, folder or link that a source stands for.
     *
     * @param match the last name of what the source itself matched
     * @param below its path inside that; empty if it is the match
     * @param sharesWith for a hard link, the item whose file it shares
     */
    record Item(
            String match,
            String below,
            TarArchiveEntry entry,
            InputStream content,
            @Nullable Item sharesWith) {}

    /** Changes whenever what the source stands for does. */
    String identity(String source);

    /** A folder comes before what is in it. */
    void read(String source, Consumer<Item> reader);

    /** Whether items keep their owners. */
    boolean hasOwners();
}
