package dev.firepit.app.cli.checkpoint;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.NOT_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.PRECONDITION_FAILED;
import static dev.firepit.sandbox.diff.GitFormat.ABSENT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.sandbox.diff.Difference.Change;
import dev.firepit.sandbox.diff.FilePatch;
import dev.firepit.sandbox.diff.GitFormat;
import dev.firepit.sandbox.diff.PatchReader;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * Applies a guest's patch to a local folder, and writes nowhere else: never under {@code .git}, through a link, or over
 * a local change. It checks every file and prepares its new content before it changes any.
 */
final class FolderPatcher implements AutoCloseable {
    private static final int MAX_CONFLICTS_SHOWN = 20;

    /** A change that was made. The path is relative to the folder, with U+FFFD for bytes that aren't UTF-8. */
    record Applied(String path, Change change) {}

    /** What a local file was when it was checked. */
    private record Seen(int mode, int permissions, String id) {
        static Seen of(LocalFile file) {
            return new Seen(file.mode(), file.permissions(), file.id());
        }
    }

    private final Path root;
    private final Path staging;
    private final Map<Path, Integer> newModes = new HashMap<>();
    private final Map<Path, Seen> seen = new LinkedHashMap<>();
    private final Set<Path> removals = new LinkedHashSet<>();
    private final Map<Path, Path> staged = new LinkedHashMap<>();
    private final List<Applied> applied = new ArrayList<>();
    private final List<String> conflicts = new ArrayList<>();
    private String previous = "";

    FolderPatcher(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            throw new FirepitException(
                    NOT_A_DIRECTORY,
                    "%s isn't a folder; name the one that holds your copy of the files".formatted(folder));
        }
        root = folder.toRealPath();
        if (hasGitFolder(root)) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "%s is under .git, where a patch never writes; name the work tree".formatted(folder));
        }
        staging = root.resolve(".firepit-" + UUID.randomUUID());
    }

    /** Returns what it changed, which leaves out the files that already were as the patch makes them. */
    List<Applied> apply(InputStream patch) throws IOException {
        var reader = new PatchReader(patch);
        for (Optional<FilePatch> next = reader.next(); next.isPresent(); next = reader.next()) {
            prepare(next.get());
        }
        stageAliasesOfRemovals();
        checkAgain();
        for (Path path : staged.keySet()) {
            if (Files.isDirectory(path, NOFOLLOW_LINKS) && !willBeEmpty(path)) {
                conflict(path, "is a folder with other files here");
            }
        }
        if (!conflicts.isEmpty()) {
            throw refusal();
        }
        try {
            commit();
        } catch (IOException e) {
            throw new IOException(
                    "%s; some files have been changed, and applying it again changes the rest"
                            .formatted(e.getMessage()),
                    e);
        }
        return applied;
    }

    private void prepare(FilePatch patch) throws IOException {
        Path path = resolve(patch.path());
        newModes.put(path, patch.newMode());
        Optional<Path> obstacle = obstacleAbove(path);
        for (Path folder : foldersAbove(path)) {
            if (patch.newMode() != ABSENT && newModes.getOrDefault(folder, ABSENT) != ABSENT) {
                throw unsafe(patch.path(), "is under a file or a link that the patch makes");
            }
        }
        // The patch may itself replace what is in the way. That has then been checked, since it sorts earlier.
        if (obstacle.isPresent() && !newModes.containsKey(obstacle.get())) {
            conflict(path, "is under a link or a file here, and not in a folder");
            return;
        }
        Optional<LocalFile> local = obstacle.isPresent() ? Optional.of(LocalFile.NONE) : LocalFile.read(path);
        if (local.isEmpty() || !(local.get().isBefore(patch) || local.get().hasNewContent(patch))) {
            conflict(path, local.isPresent() && local.get().mode() == ABSENT ? "is missing here" : "differs here");
            return;
        }
        seen.put(path, Seen.of(local.get()));
        if (local.get().isAfter(patch)) {
            return;
        }
        if (patch.newMode() == ABSENT) {
            removals.add(path);
        } else {
            local.get().writeSuccessor(patch, newDraft(path));
        }
        applied.add(new Applied(decode(patch.path()), changeOf(patch)));
    }

    private Path newDraft(Path path) throws IOException {
        if (staged.isEmpty()) {
            HostFiles.makePrivateFolder(staging);
        }
        Path draft = staging.resolve(String.valueOf(staged.size()));
        staged.put(path, draft);
        return draft;
    }

    /**
     * Where a folder ignores case, a file that seems to be there already can be one that is removed under another name.
     * So a skipped file that is the same as a removed one is written again, after the removals.
     */
    private void stageAliasesOfRemovals() throws IOException {
        Set<Seen> removed = removals.stream().map(seen::get).collect(toSet());
        for (var file : seen.entrySet()) {
            Path path = file.getKey();
            if (removed.contains(file.getValue()) && !removals.contains(path) && !staged.containsKey(path)) {
                Files.copy(path, newDraft(path), NOFOLLOW_LINKS, COPY_ATTRIBUTES);
            }
        }
    }

    /** A patch can take long to arrive, and an editor may have saved a file since it was checked. */
    private void checkAgain() throws IOException {
        for (var file : seen.entrySet()) {
            Path path = file.getKey();
            if (removals.contains(path) || staged.containsKey(path)) {
                Optional<Path> obstacle = obstacleAbove(path);
                Optional<LocalFile> local = obstacle.isEmpty()
                        ? LocalFile.read(path)
                        : obstacle.filter(newModes::containsKey).map(_ -> LocalFile.NONE);
                if (!local.map(Seen::of).equals(Optional.of(file.getValue()))) {
                    conflict(path, "was changed here while the patch was read");
                }
            }
        }
    }

    private static Change changeOf(FilePatch patch) {
        if (patch.oldMode() == ABSENT) {
            return Change.ADDED;
        }
        return patch.newMode() == ABSENT ? Change.REMOVED : Change.CHANGED;
    }

    private Path resolve(String raw) {
        Path path = root;
        for (String name : raw.split("/", -1)) {
            if (List.of("", ".", "..").contains(name) || name.contains("\0") || GitFormat.isGitFolder(name)) {
                throw unsafe(raw, "is outside the folder or under .git");
            }
            // Only a URI can spell a name that isn't valid in the locale's encoding.
            String escaped = HexFormat.of().withPrefix("%").formatHex(name.getBytes(ISO_8859_1));
            path = path.resolve(Path.of(URI.create("file:///" + escaped)).getFileName());
        }
        if (raw.compareTo(previous) <= 0) {
            throw unsafe(raw, "comes twice or out of order");
        }
        previous = raw;
        return path;
    }

    /** The folders between the root and the path, outermost first. */
    private List<Path> foldersAbove(Path path) {
        var folders = new ArrayList<Path>();
        for (Path at = requireNonNull(path.getParent()); !at.equals(root); at = requireNonNull(at.getParent())) {
            folders.add(at);
        }
        return folders.reversed();
    }

    /** The outermost link or file that is where the path needs a folder. */
    private Optional<Path> obstacleAbove(Path path) {
        return foldersAbove(path).stream()
                .filter(folder -> !Files.isDirectory(folder, NOFOLLOW_LINKS))
                .findFirst()
                .filter(folder -> Files.exists(folder, NOFOLLOW_LINKS));
    }

    private boolean willBeEmpty(Path folder) throws IOException {
        try (var tree = Files.walk(folder)) {
            return tree.allMatch(path ->
                    removals.contains(path) || (Files.isDirectory(path, NOFOLLOW_LINKS) && !hasGitFolder(path)));
        }
    }

    private static boolean hasGitFolder(Path path) {
        for (Path name : path) {
            if (GitFormat.isGitFolder(name.toString())) {
                return true;
            }
        }
        return false;
    }

    private void commit() throws IOException {
        for (Path path : removals) {
            requireNoObstacle(path);
            Files.delete(path);
        }
        for (var file : staged.entrySet()) {
            Path path = file.getKey();
            requireNoObstacle(path);
            Files.createDirectories(requireNonNull(path.getParent()));
            if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
                deleteEmptyTree(path);
            }
            try {
                Files.move(file.getValue(), path, ATOMIC_MOVE);
            } catch (AtomicMoveNotSupportedException e) {
                Files.move(file.getValue(), path, REPLACE_EXISTING);
            }
        }
        for (Path path : removals) {
            // As with git, a folder goes with its last file.
            for (Path folder : foldersAbove(path).reversed()) {
                if (obstacleAbove(path).isEmpty() && isEmptyFolder(folder)) {
                    Files.delete(folder);
                }
            }
        }
    }

    /** This is checked again at each write, since on some filesystems two names of the patch can mean one file. */
    private void requireNoObstacle(Path path) throws IOException {
        if (obstacleAbove(path).isPresent()) {
            throw new IOException(
                    "%s is now under a link or a file".formatted(Printer.escapeControls(path.toString())));
        }
    }

    private static boolean isEmptyFolder(Path path) throws IOException {
        if (!Files.isDirectory(path, NOFOLLOW_LINKS)) {
            return false;
        }
        try (var entries = Files.list(path)) {
            return entries.findAny().isEmpty();
        }
    }

    private static void deleteEmptyTree(Path folder) throws IOException {
        try (var tree = Files.walk(folder)) {
            for (Path path : tree.filter(path -> Files.isDirectory(path, NOFOLLOW_LINKS))
                    .sorted(Comparator.reverseOrder())
                    .toList()) {
                Files.delete(path);
            }
        }
    }

    private void conflict(Path path, String why) {
        conflicts.add(
                "  %s %s".formatted(Printer.escapeControls(root.relativize(path).toString()), why));
    }

    private FirepitException refusal() {
        int shown = Math.min(conflicts.size(), MAX_CONFLICTS_SHOWN);
        return new FirepitException(
                PRECONDITION_FAILED,
                "nothing was changed, because the folder doesn't match the checkpoint:\n%s%s\n"
                                .formatted(
                                        String.join("\n", conflicts.subList(0, shown)),
                                        shown < conflicts.size()
                                                ? "\n  and %d more".formatted(conflicts.size() - shown)
                                                : "")
                        + "leave those out with --exclude, or merge the output of --patch with `git apply --3way`");
    }

    private static FirepitException unsafe(String raw, String why) {
        return new FirepitException(
                INVALID_REQUEST,
                "nothing was changed, because '%s' in the patch %s; leave it out with --exclude"
                        .formatted(Printer.escapeControls(decode(raw)), why));
    }

    private static String decode(String raw) {
        return new String(raw.getBytes(ISO_8859_1), UTF_8);
    }

    /** Removes what was prepared and not used. It is safe to call from a shutdown hook. */
    @Override
    public void close() {
        HostFiles.deleteTree(staging);
    }
}
