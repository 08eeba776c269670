package dev.firepit.build.dockerfile;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What an instruction does to its stage, with its variables expanded and its options checked. */
public sealed interface PlannedAction {
    /**
     * A command to run.
     *
     * @param script a program with a {@code #!} line, which is run in place of {@code argv}
     * @param args the ARGs that are in effect, which the command gets as variables
     * @param offline whether it may reach nothing, whatever the build may
     */
    record Run(
            List<String> argv, @Nullable String script, Map<String, String> args, List<Mount> mounts, boolean offline)
            implements PlannedAction {}

    /**
     * A COPY or ADD.
     *
     * @param destination as it is written, so it may be relative
     * @param owner {@code user[:group]}, or null for root or the owner that the source gives
     * @param keepsParents whether each source keeps its path, in place of only its name
     * @param excludes patterns, as in a {@code .dockerignore}, of what to leave out of each source
     */
    record Copy(
            List<Source> sources,
            String destination,
            @Nullable String owner,
            @Nullable FileMode mode,
            boolean keepsParents,
            List<String> excludes)
            implements PlannedAction {}

    /** One source of a {@link Copy}. */
    sealed interface Source {}

    /** A path, which may have wildcards. {@code unpacks} says whether a tar is unpacked. */
    record Files(FileOrigin from, String path, boolean unpacks) implements Source {}

    record Download(RemoteSource remote, boolean unpacks) implements Source {}

    record Document(String name, String text) implements Source {}

    record SetEnv(Map<String, String> variables) implements PlannedAction {}

    record SetUser(String user) implements PlannedAction {}

    record SetWorkdir(String path) implements PlannedAction {}

    /** A CMD, ENTRYPOINT, EXPOSE or HEALTHCHECK, with the stage's shell. Only an EXPOSE has its arguments expanded. */
    record DescribeService(List<String> shell, String arguments) implements PlannedAction {}

    /** An instruction that changes only how later ones are read, or that only describes an image. */
    record None() implements PlannedAction {}
}
