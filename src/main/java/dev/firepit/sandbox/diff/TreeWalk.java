package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.DiskPair;
import dev.firepit.vm.agent.EntryPair;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.function.LongPredicate;

/** Walks two disks together, once, in the byte order of paths. It enters no folder that is known to be unchanged. */
final class TreeWalk {
    /** Ample for the most items that can be asked for, with ordinary names. The longest would take 400 MiB. */
    private static final long MAX_BYTES = 64L << 20;

    private static final int BYTES_PER_ENTRY = 250;

    /** Lists an entry, or else enters it. */
    private record Step(String folder, EntryPair entry, boolean enters) {
        /** A folder's contents sort as "a/", so "a.txt" comes between them and the folder itself. */
        String sortKey() {
            return enters ? entry.name() + "/" : entry.name();
        }
    }

    private final DiskPair disks;
    private final LongPredicate unchanged;
    private final DiffScope scope;
    private final Deque<Step> steps = new ArrayDeque<>();
    private final List<Difference> found = new ArrayList<>();
    private long heldBytes;
    private boolean truncated;

    /** {@code unchanged} tells whether an inode, and all that is under it, is sure to be the same on both disks. */
    TreeWalk(DiskPair disks, LongPredicate unchanged, DiffScope scope) {
        this.disks = disks;
        this.unchanged = unchanged;
        this.scope = scope;
    }

    Differences run() {
        String path = new String(scope.path().getBytes(UTF_8), ISO_8859_1);
        String parent = path.substring(0, path.lastIndexOf('/'));
        EntryPair top = disks.find(parent, path.equals("/") ? "." : path.substring(parent.length() + 1))
                .orElseThrow(() -> FirepitException.inField(
                        FILE_NOT_FOUND,
                        "path",
                        "neither disk has '%s'; give a path that goes through no symbolic link"
                                .formatted(scope.path().replaceAll("\\p{C}", "?"))));
        plan(parent, mayDiffer(top) ? List.of(top) : List.of());
        while (!steps.isEmpty()) {
            Step step = steps.pop();
            if (step.enters) {
                heldBytes -= cost(step.folder, step.entry);
                enter(step.entry.name().equals(".") ? "" : step.folder + "/" + step.entry.name());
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

    private void enter(String folder) {
        var entries = new ArrayList<EntryPair>();
        long room = (MAX_BYTES - heldBytes) / (folder.length() + 2L * BYTES_PER_ENTRY);
        disks.list(folder, entry -> {
            if (!entry.name().equals(".") && mayDiffer(entry)) {
                entries.add(entry);
            }
            return entries.size() <= room;
        });
        if (entries.size() > room) {
            // Whatever sorts after this folder is dropped too, so that the list has no gap.
            truncated = true;
            steps.clear();
        }
        plan(folder, entries);
    }

    private void plan(String folder, List<EntryPair> entries) {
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
                next.add(new Step(folder, entry, false));
            }
            if (entry.hasFolder() && !tooDeep) {
                next.add(new Step(folder, entry, true));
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
