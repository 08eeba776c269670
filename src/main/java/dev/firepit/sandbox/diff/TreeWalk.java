package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.TOO_LARGE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.DiskPair;
import dev.firepit.vm.agent.DiskPair.Side;
import dev.firepit.vm.agent.EntryPair;
import dev.firepit.vm.agent.FileInfo;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/** Walks two disks together, once, in the byte order of paths. It enters no folder that is known to be unchanged. */
final class TreeWalk {
    /** Ample for the most items that can be asked for, with ordinary names. The longest would take 400 MiB. */
    private static final long MAX_BYTES = 64L << 20;

    private static final int BYTES_PER_ENTRY = 250;

    /** All the {@code .gitignore} files of one walk together. Each entry is matched against their patterns. */
    private static final int MAX_IGNORE_BYTES = 256 << 10;

    /** Lists an entry, or else enters it. {@code ignored} is what applies in {@code folder}. */
    private record Step(String folder, EntryPair entry, IgnoreList ignored, boolean enters) {
        /** A folder's contents sort as "a/", so "a.txt" comes between them and the folder itself. */
        String sortKey() {
            return enters ? entry.name() + "/" : entry.name();
        }
    }

    private final DiskPair disks;
    private final LongPredicate unchanged;
    private final DiffScope scope;
    private final boolean withoutGit;
    private final IgnoreList excluded;
    private final Deque<Step> steps = new ArrayDeque<>();
    private final List<Difference> found = new ArrayList<>();
    private long heldBytes;
    private long ignoreBytes;
    private boolean truncated;

    /** {@code unchanged} tells whether an inode, and all that is under it, is sure to be the same on both disks. */
    TreeWalk(DiskPair disks, LongPredicate unchanged, DiffScope scope, boolean withoutGit) {
        this.disks = disks;
        this.unchanged = unchanged;
        this.scope = scope;
        this.withoutGit = withoutGit;
        excluded = scope.excluded();
    }

    Differences run() {
        String path = scope.rawPath();
        String parent = path.substring(0, Math.max(0, path.lastIndexOf('/')));
        EntryPair top = disks.find(parent, path.isEmpty() ? "." : path.substring(parent.length() + 1))
                .orElseThrow(() -> FirepitException.inField(
                        FILE_NOT_FOUND,
                        "path",
                        "neither disk has '%s'; give a path that goes through no symbolic link"
                                .formatted(DiffScope.printable(scope.path()))));
        plan(parent, mayDiffer(top) ? List.of(top) : List.of(), IgnoreList.NONE);
        while (!steps.isEmpty()) {
            Step step = steps.pop();
            if (step.enters) {
                heldBytes -= cost(step.folder, step.entry);
                enter(step.entry.name().equals(".") ? "" : step.folder + "/" + step.entry.name(), step.ignored);
            } else if (found.size() == scope.limit()) {
                return new Differences(found, true);
            } else {
                found.add(new Difference(step.folder, step.entry));
            }
        }
        return new Differences(found, truncated);
    }

    private boolean mayDiffer(EntryPair entry) {
        return !entry.hasSameStatus()
                || entry.before().number() != entry.after().number()
                || !unchanged.test(entry.after().number());
    }

    private boolean isLeftOut(String folder, EntryPair entry, IgnoreList ignored) {
        String path = folder + "/" + entry.name();
        // A pattern for folders doesn't hide a file that a folder replaced, or the reverse.
        boolean isFolder = Stream.of(entry.before(), entry.after())
                .allMatch(inode -> !inode.exists() || inode.type() == FileInfo.Type.DIRECTORY);
        return (withoutGit && GitFormat.isGitFolder(entry.name()))
                || excluded.ignores(path, isFolder)
                || ignored.ignores(path, isFolder);
    }

    /** Adds the folder's {@code .gitignore}: the second disk's, or else the one that was deleted. */
    private IgnoreList withGitignore(String folder, IgnoreList outer) {
        Optional<EntryPair> entry = disks.find(folder, ".gitignore");
        if (entry.isEmpty()) {
            return outer;
        }
        boolean kept = entry.get().after().exists();
        EntryPair.Inode file = kept ? entry.get().after() : entry.get().before();
        if (file.type() != FileInfo.Type.FILE) {
            return outer;
        }
        ignoreBytes += file.size();
        if (ignoreBytes > MAX_IGNORE_BYTES) {
            throw FirepitException.inField(
                    TOO_LARGE,
                    "gitignore",
                    "those files have over %d KiB together; give a narrower path, or exclude files by name"
                            .formatted(MAX_IGNORE_BYTES >> 10));
        }
        byte[] text = disks.read(kept ? Side.AFTER : Side.BEFORE, folder, ".gitignore", (int) file.size());
        return outer.with(folder, new String(text, ISO_8859_1));
    }

    private void enter(String folder, IgnoreList outer) {
        IgnoreList ignored = scope.gitignore() ? withGitignore(folder, outer) : outer;
        var entries = new ArrayList<EntryPair>();
        long room = (MAX_BYTES - heldBytes) / (folder.length() + 2L * BYTES_PER_ENTRY);
        disks.list(folder, entry -> {
            if (!entry.name().equals(".") && !isLeftOut(folder, entry, ignored) && mayDiffer(entry)) {
                entries.add(entry);
            }
            return entries.size() <= room;
        });
        if (entries.size() > room) {
            // Whatever sorts after this folder is dropped too, so that the list has no gap.
            truncated = true;
            steps.clear();
        }
        plan(folder, entries, ignored);
    }

    private void plan(String folder, List<EntryPair> entries, IgnoreList ignored) {
        Set<String> identical = disks.identical(
                folder,
                entries.stream()
                        .filter(EntryPair::hasSameStatus)
                        .map(EntryPair::name)
                        .toList());
        var next = new ArrayList<Step>();
        for (EntryPair entry : entries) {
            // A folder that can't be entered is listed, rather than vouched for.
            boolean tooDeep =
                    entry.hasFolder() && folder.length() + entry.name().length() >= DiffScope.PATH_MAX;
            truncated |= tooDeep;
            if (tooDeep || !identical.contains(entry.name())) {
                next.add(new Step(folder, entry, ignored, false));
            }
            if (entry.hasFolder() && !tooDeep) {
                next.add(new Step(folder, entry, ignored, true));
            }
        }
        next.sort(Comparator.comparing(Step::sortKey).reversed());
        for (Step step : next) {
            heldBytes += cost(folder, step.entry);
            steps.push(step);
        }
    }

    private static long cost(String folder, EntryPair entry) {
        return (long) folder.length() + entry.name().length() + BYTES_PER_ENTRY;
    }
}
