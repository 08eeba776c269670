package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.agent.FileInfo;
import java.util.List;

/** Files as a model reads them: one on each line, and not too many. */
final class FileListing {
    private static final int MAX_CHARACTERS = 16_000;

    private FileListing() {}

    /** A name with a line break in it would pass for two, so it is quoted. */
    static String line(String name, FileInfo.Type type, long size) {
        String shown =
                name.chars().anyMatch(Character::isISOControl) ? new String(StoredJson.bytes(name), UTF_8) : name;
        return switch (type) {
            case FILE -> "%s (%d bytes)".formatted(shown, size);
            case DIRECTORY -> shown + "/";
            case SYMLINK -> shown + " (link)";
            case OTHER -> shown + " (special)";
        };
    }

    static String of(List<String> lines, boolean partial, String ifEmpty, String forMore) {
        var text = new StringBuilder();
        int shown = 0;
        while (shown < lines.size() && text.length() < MAX_CHARACTERS) {
            text.append(lines.get(shown++)).append('\n');
        }
        if (partial || shown < lines.size()) {
            text.append("[The list is cut after %d entries; %s.]".formatted(shown, forMore));
        }
        return text.isEmpty() ? ifEmpty : text.toString();
    }
}
