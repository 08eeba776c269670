package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.FileMode;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.TarReader;
import dev.firepit.vm.agent.TreeUpload;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;

/**
 * A COPY or ADD, which writes the files of its sources into a stage. {@link CopyDestination} decides where each goes.
 *
 * @param destination an absolute path, which ends in a slash if it must be a folder
 * @param owner {@code user[:group]}, or null for root or the owner that the source gives
 * @param mode null for each item's own mode
 */
record CopyInstruction(
        List<Part> parts,
        String destination,
        @Nullable String owner,
        @Nullable FileMode mode) {
    /** {@code unpacks} says whether a source that is a tar is unpacked. */
    record Part(CopySource from, String source, PathFilter filter, boolean unpacks) {}

    void applyTo(Stage stage) {
        stage.step(identity(), files -> {
            send(files, AgentMounts::covers);
            BootLeftovers.keep(files, destination);
        });
    }

    /** Everything that the result depends on except the disk, for the step cache's key. */
    List<Object> identity() {
        List<String> sources = parts.stream()
                .map(part -> part.from.identity(part.source, part.filter))
                .toList();
        List<Boolean> unpacks = parts.stream().map(Part::unpacks).toList();
        return List.of(
                "copy",
                sources,
                destination,
                String.valueOf(owner),
                mode == null ? "null" : mode.text(),
                unpacks.stream().distinct().count() == 1 ? unpacks.getFirst() : unpacks);
    }

    /** Writes the files into the guest, except at the paths that are {@code skipped}. */
    void send(GuestFiles files, Predicate<String> skipped) {
        var target = new CopyDestination(
                destination,
                destination.endsWith("/")
                        || files.find(ROOT, destination + "/.").isPresent());
        String folderOwner = GuestFiles.withoutPermissionChecks(requireNonNullElse(owner, ROOT));
        try (TreeUpload tree = files.writeTree(folderOwner, target.isFolder() ? destination : "/")) {
            var writer = new Writer(this, files, tree, target, skipped);
            parts.forEach(writer::write);
            tree.finish();
        }
    }

    private static final class Writer {
        private final CopyInstruction copy;
        private final GuestFiles files;
        private final TreeUpload tree;
        private final CopyDestination target;
        private final Predicate<String> skipped;
        private int matchedFiles;

        Writer(
                CopyInstruction copy,
                GuestFiles files,
                TreeUpload tree,
                CopyDestination target,
                Predicate<String> skipped) {
            this.copy = copy;
            this.files = files;
            this.tree = tree;
            this.target = target;
            this.skipped = skipped;
        }

        void write(Part part) {
            var found = new AtomicBoolean(Glob.hasWildcard(part.source));
            part.from.read(part.source, part.filter, item -> {
                found.compareAndSet(false, !item.relativePath().isEmpty());
                write(part, item);
            });
            Optional<String> missing = part.filter.requiredPath().filter(_ -> !found.get());
            if (missing.isPresent()) {
                throw new FirepitException(
                        BUILD_FAILED,
                        "'%s' doesn't exist there, or its path goes through a symbolic link".formatted(missing.get()));
            }
        }

        private void write(Part part, CopySource.Item item) {
            TarArchiveEntry entry = item.entry();
            boolean isMatch = item.relativePath().isEmpty();
            if (isMatch && entry.isDirectory()) {
                tree.ensureFolder(copy.destination, user(entry, false));
            } else if (isMatch && part.unpacks) {
                unpackOrPut(item, part.from.hasOwners());
            } else if (part.filter.wants(item)
                    || files.find(ROOT, target.pathOf(item)).isEmpty()) {
                // A folder that is only on the way to a wanted file is left as it is if it exists.
                target.requireAccepts(isMatch ? ++matchedFiles : matchedFiles);
                put(item, item.content(), part.from.hasOwners());
            }
        }

        private void unpackOrPut(CopySource.Item item, boolean hasOwners) {
            try (InputStream inGuest = item.pathInGuest() == null ? null : files.read(ROOT, item.pathInGuest())) {
                var content = new BufferedInputStream(requireNonNullElse(inGuest, item.content()));
                Optional<TarReader> packed = TarDetector.open(content);
                if (packed.isEmpty()) {
                    put(item, content, hasOwners);
                    return;
                }
                packed.get().forEach((entry, bytes) -> {
                    var inner = new CopySource.Item(item.match(), entry.getName(), entry, bytes, null);
                    put(target.inside(entry.getName()), inner, bytes, true, target.inside(entry.getLinkName()));
                });
            } catch (IOException e) {
                throw new FirepitException(
                        BUILD_FAILED, "'%s' can't be read: %s".formatted(item.match(), e.getMessage()), e);
            }
        }

        private void put(CopySource.Item item, InputStream content, boolean hasOwners) {
            String linkTarget = target.pathOf(requireNonNullElse(item.linkTarget(), item));
            put(target.pathOf(item), item, content, hasOwners, linkTarget);
        }

        /** Writes one entry. Devices and pipes are skipped. */
        private void put(String path, CopySource.Item item, InputStream content, boolean hasOwners, String linkTarget) {
            if (skipped.test(path)) {
                return;
            }
            TarArchiveEntry entry = item.entry();
            int own = entry.getMode() & 07777;
            var stamp = new TreeUpload.Attributes(
                    user(entry, hasOwners),
                    copy.mode == null ? own : copy.mode.applyTo(own, entry.isDirectory()),
                    entry.getLastModifiedTime().toInstant());
            if (entry.isDirectory()) {
                if (path.endsWith("/")) {
                    tree.ensureFolder(path, user(entry, false));
                } else {
                    tree.folder(path, stamp);
                }
            } else if (entry.isSymbolicLink()) {
                tree.symbolicLink(path, stamp.user(), entry.getLinkName());
            } else if (entry.isLink()) {
                tree.hardLink(path, stamp.user(), linkTarget);
            } else if (item.pathInGuest() != null) {
                tree.copy(path, stamp.user(), stamp.mode(), item.pathInGuest(), entry.getSize());
            } else if (!entry.isCharacterDevice() && !entry.isBlockDevice() && !entry.isFIFO()) {
                tree.file(path, stamp, content);
            }
        }

        private String user(TarArchiveEntry entry, boolean hasOwners) {
            return GuestFiles.withoutPermissionChecks(requireNonNullElse(
                    copy.owner, hasOwners ? entry.getLongUserId() + ":" + entry.getLongGroupId() : "0:0"));
        }
    }
}
