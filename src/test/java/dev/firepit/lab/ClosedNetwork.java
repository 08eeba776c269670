package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Keeps guests, which tests treat as hostile, away from real networks. */
public final class ClosedNetwork {
    private static boolean checked;

    private ClosedNetwork() {}

    /** Checks once, because tests go on to add routes to namespaces of their own. */
    public static synchronized void require() {
        if (checked) {
            return;
        }
        var routes = new ArrayList<String>();
        lines("route").stream().skip(1).filter(line -> !line.startsWith("lo\t")).forEach(routes::add);
        lines("ipv6_route").stream().filter(line -> !line.endsWith(" lo")).forEach(routes::add);
        if (!routes.isEmpty()) {
            throw new IllegalStateException(
                    "black-box tests need a network namespace with no route out; run them with scripts/test");
        }
        checked = true;
    }

    private static List<String> lines(String table) {
        Path file = Path.of("/proc/self/net", table);
        try {
            return Files.exists(file) ? Files.readAllLines(file) : List.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
