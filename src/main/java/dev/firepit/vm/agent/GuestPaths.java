package dev.firepit.vm.agent;

import java.util.Arrays;
import java.util.List;

/** Paths in the guest, as text: the host's filesystem has no say in what they mean. */
final class GuestPaths {
    static final int MAX_LENGTH = 4096;

    private GuestPaths() {}

    /** Drops empty and {@code .} parts. {@code ..} stays, since only the guest knows where its links lead. */
    static String tidy(String path) {
        String parts = String.join("/", parts(path));
        return path.startsWith("/") ? "/" + parts : parts;
    }

    static String name(String tidyPath) {
        return tidyPath.equals("/") ? tidyPath : tidyPath.substring(tidyPath.lastIndexOf('/') + 1);
    }

    static boolean climbs(String path) {
        return parts(path).contains("..");
    }

    /** Checks a name that the guest claims to lie below some folder. */
    static String below(String name) {
        if (name.isEmpty()
                || name.startsWith("/")
                || climbs(name)
                || !tidy(name).equals(name)) {
            throw ReplyFrame.broken("a name outside the folder");
        }
        return name;
    }

    private static List<String> parts(String path) {
        return Arrays.stream(path.split("/", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
    }
}
