package dev.firepit.app.cli.copy;

import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.NOT_A_DIRECTORY;

import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Where a copy goes, by the rules of {@code docker cp}. Names on this host come only from the user's arguments, never
 * from a guest.
 *
 * @param folder an existing folder on the target's side
 * @param name what the source is called in it; empty if only a folder's contents are copied
 */
record CopyPlan(String folder, String name) {
    private static final int MAX_LINKS = 40;

    /** {@code name} is empty if the user asked for a folder's contents. */
    record Source(String path, CopyItem item, String name) {}

    static Source source(CopySide side, String typed, boolean followLink) throws IOException {
        boolean contents = List.of("", ".", "..").contains(baseName(typed));
        boolean mustBeFolder = contents || typed.endsWith("/");
        String path = followLink || mustBeFolder ? follow(side, typed) : typed;
        CopyItem item = side.stat(path).orElseThrow(() -> missing(side, typed, "check the path"));
        if (mustBeFolder && item.kind() != Kind.FOLDER) {
            throw notFolder(side, typed);
        }
        if (item.kind() == Kind.SPECIAL) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "%s is a device, socket or named pipe; only files, folders and links can be copied"
                            .formatted(side.describe(typed)));
        }
        return new Source(path, item, contents ? "" : baseName(typed));
    }

    static CopyPlan of(Source source, CopySide side, String typed) throws IOException {
        boolean isFolder = source.item().kind() == Kind.FOLDER;
        // A link on this host may have come out of a guest by an earlier copy, so only a slash after it follows it.
        String path = side instanceof GuestSide || typed.endsWith("/") ? follow(side, typed) : typed;
        Optional<Kind> existing = side.stat(path).map(CopyItem::kind);
        if (existing.equals(Optional.of(Kind.FOLDER))) {
            return new CopyPlan(path, source.name());
        }
        if (existing.equals(Optional.of(Kind.SYMLINK)) && source.item().kind() != Kind.SYMLINK) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "%s is a link; write %s/ to copy into the folder that it names, or remove it"
                            .formatted(typed, typed));
        }
        if (existing.isPresent() && (isFolder || typed.endsWith("/"))) {
            throw notFolder(side, typed);
        }
        if (existing.equals(Optional.of(Kind.SPECIAL))) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "%s is a device, socket or named pipe; copy to a file or a folder".formatted(side.describe(typed)));
        }
        if (typed.endsWith("/") && !isFolder) {
            throw missing(side, typed, "make the folder first, or drop the slash to name the file");
        }
        return new CopyPlan(existingFolder(side, parent(path)), baseName(path));
    }

    static String existingFolder(CopySide side, String typed) throws IOException {
        String path = follow(side, typed);
        CopyItem item = side.stat(path).orElseThrow(() -> missing(side, typed, "make the folder first"));
        if (item.kind() != Kind.FOLDER) {
            throw notFolder(side, typed);
        }
        return path;
    }

    String path() {
        return folder + (folder.endsWith("/") ? "" : "/") + name;
    }

    /** The path with a link in its last part resolved, and no slash at its end. */
    private static String follow(CopySide side, String typed) throws IOException {
        String path = trimmed(typed);
        for (int links = 0; links < MAX_LINKS; links++) {
            Optional<CopyItem> link = side.stat(path).filter(item -> item.kind() == Kind.SYMLINK);
            if (link.isEmpty()) {
                return path;
            }
            String target = link.get().link();
            path = trimmed(target.startsWith("/") ? target : parent(path) + "/" + target);
        }
        throw new FirepitException(
                INVALID_REQUEST, "%s is a loop of links; name another path".formatted(side.describe(typed)));
    }

    private static String trimmed(String path) {
        return path.replaceFirst("(?s)(?<=.)/+\\z", "");
    }

    private static String baseName(String path) {
        String trimmed = trimmed(path);
        return trimmed.substring(trimmed.lastIndexOf('/') + 1);
    }

    private static String parent(String path) {
        int slash = path.lastIndexOf('/');
        return slash < 0 ? "." : path.substring(0, Math.max(slash, 1));
    }

    private static FirepitException missing(CopySide side, String path, String remedy) {
        return new FirepitException(FILE_NOT_FOUND, "%s doesn't exist; %s".formatted(side.describe(path), remedy));
    }

    private static FirepitException notFolder(CopySide side, String path) {
        return new FirepitException(
                NOT_A_DIRECTORY, "%s isn't a folder; name one that is".formatted(side.describe(path)));
    }
}
