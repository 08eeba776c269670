package dev.firepit.vm.agent;

import java.util.Arrays;
import java.util.List;

/** Handles the guest's paths as plain text, so that the host's filesystem never affects what they mean. */
final class GuestPaths {
    static final int MAX_LENGTH = 4096;

    private GuestPaths() {}

    /** Drops empty and {@code .} parts. {@code ..} stays, since only the guest knows where its links lead. */
    static String normalize(String path) {
        String parts = String.join("/", parts(path));
        return path.startsWith("/") ? "/" + parts : parts;
    }

    static String name(String normalizedPath) {
        return normalizedPath.equals("/")
                ? normalizedPath
                : normalizedPath.substring(normalizedPath.lastIndexOf('/') + 1);
    }

    static boolean hasDotDot(String path) {
        return parts(path).contains("..");
    }

    /** Checks a path that the guest claims is relative to some folder and inside it. */
    static String requireRelative(String name) {
        if (name.isEmpty()
                || name.startsWith("/")
                || hasDotDot(name)
                || !normalize(name).equals(name)) {
            throw ReplyFrame.protocolViolation("a name outside the folder");
        }
        return name;
    }

    private static List<String> parts(String path) {
        return Arrays.stream(path.split("/", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
    }
}
