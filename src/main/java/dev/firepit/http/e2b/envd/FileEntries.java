package dev.firepit.http.e2b.envd;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import java.util.ArrayDeque;

/** Converts file paths and descriptions to and from the forms that E2B's clients use. */
final class FileEntries {
    static final String METADATA = "user.e2b.";

    private FileEntries() {}

    /** The agent starts a relative path at the user's home, which E2B also writes as {@code ~} or as nothing. */
    static String fromHome(String path) {
        return path.isEmpty() ? "." : path.replaceFirst("^~(?=/|$)", ".");
    }

    static ObjectNode describe(GuestFiles files, String user, FileInfo file) {
        ObjectNode entry = E2bJson.object()
                .put("name", file.name())
                .put("path", file.path())
                .put("type", "FILE_TYPE_" + type(files, user, file))
                .put("size", String.valueOf(file.size()))
                .put("mode", file.mode() & 0777)
                .put("permissions", permissions(file))
                .put("owner", file.owner())
                .put("group", file.group())
                .put("modifiedTime", file.modifiedAt().toString());
        file.target().ifPresent(target -> entry.put("symlinkTarget", resolve(file.path(), target)));
        return withMetadata(entry, file);
    }

    static ObjectNode withMetadata(ObjectNode entry, FileInfo file) {
        file.attributes().forEach((name, value) -> {
            if (name.startsWith(METADATA)) {
                entry.withObjectProperty("metadata").put(name.substring(METADATA.length()), value);
            }
        });
        return entry;
    }

    /** A link has the type of what it leads to, since older clients drop an entry of any other type. */
    private static String type(GuestFiles files, String user, FileInfo file) {
        if (file.type() != FileInfo.Type.SYMLINK) {
            return file.type() == FileInfo.Type.DIRECTORY ? "DIRECTORY" : "FILE";
        }
        try {
            files.stat(user, file.path() + "/.");
            return "DIRECTORY";
        } catch (FirepitException e) {
            if (e.code() == ErrorCode.GUEST_FAULT) {
                throw e;
            }
            return e.code() == ErrorCode.NOT_A_DIRECTORY ? "FILE" : "SYMLINK";
        }
    }

    private static String resolve(String link, String target) {
        var parts = new ArrayDeque<String>();
        for (String part : (target.startsWith("/") ? target : link + "/../" + target).split("/", -1)) {
            if (part.equals("..")) {
                parts.pollLast();
            } else if (!part.isEmpty() && !part.equals(".")) {
                parts.add(part);
            }
        }
        return "/" + String.join("/", parts);
    }

    /** Formats the mode as Go does. */
    private static String permissions(FileInfo file) {
        var text = new StringBuilder(
                switch (file.type()) {
                    case DIRECTORY -> "d";
                    case SYMLINK -> "L";
                    case FILE, OTHER -> "-";
                });
        for (int bit = 0; bit < 9; bit++) {
            text.append((file.mode() & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
        }
        return text.toString();
    }
}
