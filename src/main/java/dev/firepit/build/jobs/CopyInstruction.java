package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.TarReader;
import dev.firepit.vm.agent.TreeUpload;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;

/**
 * A COPY or ADD, which writes the files of its sources into a stage. {@link CopyDestination} decides where each goes.
 *
 * @param destination an absolute path, which ends in a slash if it must be a folder
 * @param owner {@code user[:group]}, or null for root or the owner that the source gives
 * @param mode in octal, or null for each item's own mode
 * @param unpacks whether a source that is a tar is unpacked
 */
record CopyInstruction(
        List<Part> parts,
        String destination,
        @Nullable String owner,
        @Nullable String mode,
        boolean unpacks) {
    record Part(CopySource from, String source) {}

    CopyInstruction {
        if (mode != null && !mode.matches("0*[0-7]{1,4}")) {
            throw new FirepitException(
                    BUILD_FAILED, "the mode '%s' isn't octal; write it as 755 or 0644".formatted(mode));
        }
    }

    void applyTo(Stage stage) {
        stage.step(identity(), this::send);
    }

    /** Everything that the result depends on except the disk, for the step cache's key. */
    List<Object> identity() {
        List<String> sources =
                parts.stream().map(part -> part.from.identity(part.source)).toList();
        return List.of("copy", sources, destination, String.valueOf(owner), String.valueOf(mode), unpacks);
    }

    private void send(GuestFiles files) {
        var target = new CopyDestination(
                destination,
                destination.endsWith("/")
                        || files.find(CommandDefaults.ROOT, destination + "/.").isPresent());
        String folderOwner = GuestFiles.withoutPermissionChecks(requireNonNullElse(owner, CommandDefaults.ROOT));
        var matchedFiles = new AtomicInteger();
        try (TreeUpload tree = files.writeTree(folderOwner, target.isFolder() ? destination : "/")) {
            for (Part part : parts) {
                part.from.read(part.source, item -> {
                    if (!unpacks
                            && item.relativePath().isEmpty()
                            && !item.entry().isDirectory()) {
                        target.requireAccepts(matchedFiles.incrementAndGet());
                    }
                    send(tree, item, part.from.hasOwners(), target);
                });
            }
            tree.finish();
        }
    }

    private void send(TreeUpload tree, CopySource.Item item, boolean hasOwners, CopyDestination target) {
        TarArchiveEntry entry = item.entry();
        if (item.relativePath().isEmpty() && entry.isDirectory()) {
            tree.ensureFolder(destination, user(entry, false));
            return;
        }
        try {
            InputStream content = item.content();
            if (unpacks && item.relativePath().isEmpty()) {
                var buffered = new BufferedInputStream(content);
                Optional<TarReader> packed = TarDetector.open(buffered);
                if (packed.isPresent()) {
                    packed.get()
                            .forEach((inner, bytes) -> put(
                                    tree,
                                    target.inside(inner.getName()),
                                    inner,
                                    bytes,
                                    true,
                                    target.inside(inner.getLinkName())));
                    return;
                }
                content = buffered;
            }
            put(
                    tree,
                    target.pathOf(item),
                    entry,
                    content,
                    hasOwners,
                    target.pathOf(requireNonNullElse(item.linkTarget(), item)));
        } catch (IOException e) {
            throw new FirepitException(
                    BUILD_FAILED, "'%s' can't be read: %s".formatted(item.match(), e.getMessage()), e);
        }
    }

    /** Writes one entry. Devices, pipes and paths that the agent mounts over are skipped. */
    private void put(
            TreeUpload tree,
            String path,
            TarArchiveEntry entry,
            InputStream content,
            boolean hasOwners,
            String linkTarget) {
        if (AgentMounts.covers(path)) {
            return;
        }
        int bits = mode == null ? entry.getMode() & 07777 : Integer.parseInt(mode, 8);
        var stamp = new TreeUpload.Attributes(
                user(entry, hasOwners), bits, entry.getLastModifiedTime().toInstant());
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
        } else if (!entry.isCharacterDevice() && !entry.isBlockDevice() && !entry.isFIFO()) {
            tree.file(path, stamp, content);
        }
    }

    private String user(TarArchiveEntry entry, boolean hasOwners) {
        return GuestFiles.withoutPermissionChecks(
                requireNonNullElse(owner, hasOwners ? entry.getLongUserId() + ":" + entry.getLongGroupId() : "0:0"));
    }
}
