package dev.firepit.build.jobs;

import java.io.InputStream;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;

/** Where a COPY or ADD reads its files: the build context, another stage, a download, or a here-document. */
interface CopySource {
    /**
     * One file, folder or link that a source selects.
     *
     * @param match the name of the file or folder that the source itself matched
     * @param relativePath the item's path inside that folder, or empty if the item is the match itself
     * @param linkTarget for a hard link, the item that it links to
     * @param pathInGuest where the stage's VM has the file, if it does. Then {@code content} is empty
     */
    record Item(
            String match,
            String relativePath,
            TarArchiveEntry entry,
            InputStream content,
            @Nullable Item linkTarget,
            @Nullable String pathInGuest) {
        Item(String match, String relativePath, TarArchiveEntry entry, InputStream content, @Nullable Item linkTarget) {
            this(match, relativePath, entry, content, linkTarget, null);
        }
    }

    /** A value for the step cache's key, which changes whenever the files that the source selects do. */
    String identity(String source, PathFilter filter);

    /** Passes each item that the source selects to the reader. A folder comes before its content. */
    void read(String source, PathFilter filter, Consumer<Item> reader);

    /** Whether items keep their owners. */
    boolean hasOwners();
}
