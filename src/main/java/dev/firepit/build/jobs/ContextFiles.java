package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.oci.ImageImporter;
import dev.firepit.vm.agent.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** The build context, a tar that the client uploaded. It is scanned for each source, and never unpacked on the host. */
final class ContextFiles implements CopySource {
    private static final int MAX_LINKS = 16;

    private final Path tar;
    private final boolean literal;
    private final long sizeLimit;
    private final Runnable check;

    /**
     * Reads sources from a tar.
     *
     * @param literal whether a source has no wildcards, and a symbolic link is copied rather than followed
     * @param sizeLimit the most bytes that the tar's files may hold together
     * @param check runs often while the tar is read, and may throw to stop that
     */
    ContextFiles(Path tar, boolean literal, long sizeLimit, Runnable check) {
        this.tar = tar;
        this.literal = literal;
        this.sizeLimit = sizeLimit;
        this.check = check;
    }

    static ContextFiles of(BuildJob job, String upload, boolean literal) {
        return new ContextFiles(job.folder().resolve(upload), literal, job.sizeLimit(), job::throwIfStopped);
    }

    @Override
    public boolean hasOwners() {
        return false;
    }

    /** Hashes the names, modes and content of the source's files. As in Docker, modification times are left out. */
    @Override
    public String identity(String source, PathFilter filter) {
        var chunk = new byte[64 * 1024];
        MessageDigest digest = HostFiles.newSha256();
        read(source, filter, item -> {
            TarArchiveEntry entry = item.entry();
            digest.update(StoredJson.bytes(List.of(
                    item.match(),
                    item.relativePath(),
                    entry.getLinkFlag(),
                    entry.getMode(),
                    entry.getLinkName(),
                    entry.getSize())));
            try {
                for (int count = item.content().read(chunk);
                        count >= 0;
                        count = item.content().read(chunk)) {
                    check.run();
                    digest.update(chunk, 0, count);
                }
            } catch (IOException e) {
                throw FirepitException.couldNot("read the build's files", e);
            }
        });
        return HexFormat.of().formatHex(digest.digest()) + filter.identity();
    }

    @Override
    public void read(String source, PathFilter filter, Consumer<Item> wanted) {
        Consumer<Item> reader = filter.before(wanted);
        List<String> given = Glob.partsOf(source);
        boolean hasWildcard = !literal && Glob.hasWildcard(source);
        List<String> pattern = literal || hasWildcard ? given : followLinks(given);
        var found = new AtomicBoolean(hasWildcard || pattern.isEmpty());
        scan((entry, content) -> select(pattern, hasWildcard, entry.getName(), entry, content, entry.isLink())
                .ifPresent(item -> {
                    found.set(true);
                    reader.accept(
                            pattern.equals(given) || given.isEmpty()
                                    ? item
                                    : new Item(
                                            given.getLast(), item.relativePath(), entry, content, item.linkTarget()));
                }));
        if (!found.get()) {
            throw new FirepitException(
                    BUILD_FAILED,
                    "'%s' isn't among the build's files; check the name, and .dockerignore".formatted(source));
        }
    }

    private static Optional<Item> select(
            List<String> pattern,
            boolean hasWildcard,
            String name,
            TarArchiveEntry entry,
            InputStream content,
            boolean isHardLink) {
        List<String> parts = Glob.partsOf(name);
        int depth = pattern.size();
        if (parts.size() < depth
                || !IntStream.range(0, depth)
                        .allMatch(i -> hasWildcard
                                ? Glob.matches(pattern.get(i), parts.get(i))
                                : pattern.get(i).equals(parts.get(i)))) {
            return Optional.empty();
        }
        Item linkTarget = !isHardLink
                ? null
                : select(pattern, hasWildcard, entry.getLinkName(), entry, content, false)
                        .orElseThrow(() -> new FirepitException(
                                BUILD_FAILED,
                                "'%s' is a hard link to a file that isn't copied; make the tar with --hard-dereference"
                                        .formatted(name)));
        return Optional.of(new Item(
                depth == 0 ? "" : parts.get(depth - 1),
                String.join("/", parts.subList(depth, parts.size())),
                entry,
                content,
                linkTarget));
    }

    private List<String> followLinks(List<String> given) {
        List<String> path = given;
        for (int i = 0; i < MAX_LINKS && !path.isEmpty(); i++) {
            List<String> before = path;
            var after = new AtomicReference<>(before);
            scan((entry, _) -> {
                List<String> link = Glob.partsOf(entry.getName());
                if (entry.isSymbolicLink()
                        && link.size() <= before.size()
                        && before.subList(0, link.size()).equals(link)) {
                    String from = entry.getLinkName().startsWith("/") ? "" : entry.getName() + "/../";
                    after.set(Glob.partsOf(from + entry.getLinkName() + "/"
                            + String.join("/", before.subList(link.size(), before.size()))));
                }
            });
            path = requireNonNull(after.get());
            if (path.equals(before)) {
                break;
            }
        }
        return path;
    }

    private void scan(BiConsumer<TarArchiveEntry, InputStream> reader) {
        try (InputStream file = Files.newInputStream(tar)) {
            var bytesLeft = new AtomicLong(sizeLimit);
            new TarReader(file).forEach((entry, content) -> {
                check.run();
                if (bytesLeft.addAndGet(-Math.max(entry.getSize(), entry.getRealSize())) < 0) {
                    throw ImageImporter.tooLarge("the folder of the build's files", sizeLimit);
                }
                reader.accept(entry, content);
            });
        } catch (IOException e) {
            throw FirepitException.couldNot("read the build's files", e);
        }
    }
}
