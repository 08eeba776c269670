package dev.firepit.app.cli.copy;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** This host's files, as one side of a copy. */
public final class LocalSide implements CopySide {
    @Override
    public Optional<CopyItem> stat(String path) throws IOException {
        try {
            return Optional.of(item(Path.of(path), ""));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public void send(String path, CopyItem found, String name, CopyItem.Sink sink) throws IOException {
        send(Path.of(path), name, _ -> true, sink);
    }

    @Override
    public String describe(String path) {
        return path;
    }

    /** Sends the path and what is under it. An entry whose name isn't {@code wanted} is neither opened nor entered. */
    public static void send(Path path, String name, Predicate<String> wanted, CopyItem.Sink sink) throws IOException {
        if (!name.isEmpty() && !wanted.test(name)) {
            return;
        }
        CopyItem item = item(path, name);
        if (!name.isEmpty()) {
            try (var content = item.kind() == Kind.FILE ? Files.newInputStream(path) : InputStream.nullInputStream()) {
                sink.accept(item, content);
            }
        }
        if (item.kind() == Kind.FOLDER) {
            List<Path> children;
            try (var listing = Files.list(path)) {
                children = listing.sorted().toList();
            }
            for (Path child : children) {
                send(child, CopyItem.join(name, text(child.getName(child.getNameCount() - 1), child)), wanted, sink);
            }
        }
    }

    private static CopyItem item(Path path, String name) throws IOException {
        var attributes = Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
        Kind kind;
        if (attributes.isSymbolicLink()) {
            kind = Kind.SYMLINK;
        } else if (attributes.isDirectory()) {
            kind = Kind.FOLDER;
        } else {
            kind = attributes.isRegularFile() ? Kind.FILE : Kind.SPECIAL;
        }
        int mode = (Integer) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS);
        String link = kind == Kind.SYMLINK ? text(Files.readSymbolicLink(path), path) : "";
        return new CopyItem(kind, name, mode, attributes.lastModifiedTime(), attributes.size(), link);
    }

    /** Refuses a name that would arrive changed. */
    private static String text(Path name, Path where) {
        String text = name.toString();
        if (text.contains("\uFFFD")) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "the name of %s isn't UTF-8; rename it, or pipe a tar into the copy, with - as its source"
                            .formatted(where));
        }
        return text;
    }
}
