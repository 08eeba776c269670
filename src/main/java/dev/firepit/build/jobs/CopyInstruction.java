package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Glob;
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
 * A COPY or ADD, by Docker's rules: a folder's content goes into the destination, and a file becomes the destination
 * unless that is a folder.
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

    /** Resolves a destination to an absolute path, which ends in a slash if it was written as a folder. */
    static String resolve(String folder, String path) {
        String absolute = Glob.resolve(folder, path);
        return !absolute.equals("/") && path.matches("(?s)(.*/)?\\.{0,2}") ? absolute + "/" : absolute;
    }

    void applyTo(Stage stage) {
        List<String> sources =
                parts.stream().map(part -> part.from.identity(part.source)).toList();
        stage.step(
                List.of("copy", sources, destination, String.valueOf(owner), String.valueOf(mode), unpacks),
                this::send);
    }

    private void send(GuestFiles files) {
        boolean intoFolder = destination.endsWith("/")
                || files.find(CommandDefaults.ROOT, destination + "/.").isPresent();
        String folderOwner = GuestFiles.unhindered(requireNonNullElse(owner, CommandDefaults.ROOT));
        var matches = new AtomicInteger();
        try (TreeUpload tree = files.writeTree(folderOwner, intoFolder ? destination : "/")) {
            for (Part part : parts) {
                part.from.read(part.source, item -> {
                    if (!intoFolder
                            && item.relativePath().isEmpty()
                            && !item.entry().isDirectory()
                            && matches.incrementAndGet() > 1
                            && !unpacks) {
                        throw new FirepitException(
                                BUILD_FAILED,
                                "several files need a folder to go into; end the destination with a slash");
                    }
                    send(tree, item, part.from.hasOwners(), intoFolder);
                });
            }
            tree.finish();
        }
    }

    private void send(TreeUpload tree, CopySource.Item item, boolean hasOwners, boolean intoFolder) {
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
                                    tree, inside(inner.getName()), inner, bytes, true, inside(inner.getLinkName())));
                    return;
                }
                content = buffered;
            }
            put(
                    tree,
                    place(item, intoFolder),
                    entry,
                    content,
                    hasOwners,
                    place(requireNonNullElse(item.linkTarget(), item), intoFolder));
        } catch (IOException e) {
            throw new FirepitException(
                    BUILD_FAILED, "'%s' can't be read: %s".formatted(item.match(), e.getMessage()), e);
        }
    }

    private String place(CopySource.Item item, boolean intoFolder) {
        if (item.relativePath().isEmpty()) {
            return intoFolder ? inside(item.match()) : destination;
        }
        return inside(item.relativePath());
    }

    private String inside(String name) {
        return resolve("/", destination + "/" + String.join("/", Glob.partsOf(name)));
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
        var stamp = new TreeUpload.Stamp(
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
        return GuestFiles.unhindered(
                requireNonNullElse(owner, hasOwners ? entry.getLongUserId() + ":" + entry.getLongGroupId() : "0:0"));
    }
}
