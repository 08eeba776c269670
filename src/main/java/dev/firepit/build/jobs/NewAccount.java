package dev.firepit.build.jobs;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An account to add to a guest, and the edits to {@code passwd}, {@code group} and {@code shadow} that add it.
 *
 * @param id both its uid and the gid of its own group
 */
record NewAccount(String name, int id, String group) {
    private static final int FIRST_ID = 1000;

    /** Whether the text of a {@code passwd} or {@code group} file has an entry with this name. */
    static boolean isListed(String name, String text) {
        return text.lines().anyMatch(line -> line.startsWith(name + ":"));
    }

    /** Chooses the lowest id that no user or group has. If the group's name is taken, the id is appended to it. */
    static NewAccount of(String name, String passwd, String groups) {
        Set<String> taken = Stream.concat(passwd.lines(), groups.lines())
                .flatMap(line -> Stream.of(line.split(":", -1)).skip(2).limit(1))
                .collect(Collectors.toSet());
        int id = IntStream.iterate(FIRST_ID, next -> next + 1)
                .filter(next -> !taken.contains(String.valueOf(next)))
                .findFirst()
                .orElseThrow();
        return new NewAccount(name, id, isListed(name, groups) ? name + id : name);
    }

    String addToPasswd(String passwd, String home, String shell) {
        return append(passwd, "%s:x:%d:%d::%s:%s".formatted(name, id, id, home, shell));
    }

    String addToGroup(String groups) {
        return append(groups, "%s:x:%d:".formatted(group, id));
    }

    /** The account gets no password that could be used to log in. */
    String addToShadow(String shadow) {
        return append(shadow, name + ":*:::::::");
    }

    private static String append(String text, String line) {
        return text + (text.isEmpty() || text.endsWith("\n") ? "" : "\n") + line + "\n";
    }
}
