package dev.firepit.build.dockerfile;

import org.jspecify.annotations.Nullable;

/** One {@code --mount} of a RUN. A relative target starts in the working folder. */
public sealed interface Mount {
    record Permissions(long uid, long gid, int mode) {
        public String owner() {
            return uid + ":" + gid;
        }
    }

    /** What a step writes to a writable one is discarded. */
    record Bind(String target, boolean readOnly, FileOrigin from, String source) implements Mount {}

    /**
     * A folder that lasts from one build to the next.
     *
     * @param seed what a new cache starts with, if it isn't empty
     * @param source the folder inside the cache that is mounted
     * @param locked whether steps of other builds wait for it
     */
    record Cache(
            String target,
            boolean readOnly,
            String id,
            @Nullable FileOrigin seed,
            String source,
            Permissions permissions,
            boolean locked)
            implements Mount {}

    /** A size of 0 stands for the kernel's default. */
    record Tmpfs(String target, boolean readOnly, long bytes) implements Mount {}

    /** A value that was sent with the build, given as a file, as a variable, or as both. */
    record BuildSecret(
            String id, @Nullable String target, @Nullable String variable, Permissions permissions, boolean required)
            implements Mount {}

    /** An optional SSH agent. A build has none, so the step runs without it. */
    record Ssh() implements Mount {}
}
