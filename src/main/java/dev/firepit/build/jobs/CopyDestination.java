package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Glob;

/**
 * Docker's rules for where a COPY or ADD puts each file. A source folder's content goes into the destination, without
 * the folder itself. A source file goes into the destination if that is a folder, and otherwise becomes it.
 *
 * @param path an absolute path, from {@link #resolve}
 * @param isFolder whether the path ends in a slash, or names a folder that exists
 */
record CopyDestination(String path, boolean isFolder) {
    /** Resolves a destination to an absolute path, which ends in a slash if it was written as a folder. */
    static String resolve(String workdir, String written) {
        String absolute = Glob.resolve(workdir, written);
        return !absolute.equals("/") && written.matches("(?s)(.*/)?\\.{0,2}") ? absolute + "/" : absolute;
    }

    /** Refuses more than one source file unless the destination is a folder. */
    void requireAccepts(int sourceFiles) {
        if (!isFolder && sourceFiles > 1) {
            throw new FirepitException(
                    BUILD_FAILED, "several files need a folder to go into; end the destination with a slash");
        }
    }

    /** The path of a source file, or of an item inside a source folder. */
    String pathOf(CopySource.Item item) {
        if (item.relativePath().isEmpty()) {
            return isFolder ? inside(item.match()) : path;
        }
        return inside(item.relativePath());
    }

    /** The path of a name under the destination. No {@code ..} or leading slash in the name can lead out of it. */
    String inside(String name) {
        return resolve("/", path + "/" + String.join("/", Glob.partsOf(name)));
    }
}
