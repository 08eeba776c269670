package dev.firepit.build.jobs;

import java.util.regex.Pattern;

/** The paths that the agent mounts in every VM. They aren't part of the disk, so COPY skips them. */
final class AgentMounts {
    private static final Pattern PATHS = Pattern.compile(
            "/(proc|sys|dev|run/firepit|etc/(hosts|hostname|machine-id)|(usr/)?lib/modules)(/.*)?", Pattern.DOTALL);

    private AgentMounts() {}

    static boolean covers(String path) {
        return PATHS.matcher(path).matches();
    }
}
