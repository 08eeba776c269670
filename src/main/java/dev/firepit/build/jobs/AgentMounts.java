package dev.firepit.build.jobs;

import java.util.regex.Pattern;

/** What the agent mounts in every VM, and so is no part of a disk. */
final class AgentMounts {
    private static final Pattern PATHS = Pattern.compile(
            "/(proc|sys|dev|run/firepit|etc/(hosts|hostname|machine-id)|(usr/)?lib/modules)(/.*)?", Pattern.DOTALL);

    private AgentMounts() {}

    static boolean covers(String path) {
        return PATHS.matcher(path).matches();
    }
}
