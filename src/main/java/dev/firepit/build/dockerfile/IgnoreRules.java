package dev.firepit.build.dockerfile;

import java.util.List;

/** The rules of a {@code .dockerignore}. The last pattern that covers a path decides, and {@code !} re-includes it. */
public final class IgnoreRules {
    private record Line(Glob glob, boolean exception) {}

    private final List<Line> lines;

    public IgnoreRules(String text) {
        this(text.replaceFirst("^\ufeff", "")
                .lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                .toList());
    }

    public IgnoreRules(List<String> patterns) {
        lines = patterns.stream()
                .map(line -> line.startsWith("!")
                        ? new Line(new Glob(line.substring(1).strip()), true)
                        : new Line(new Glob(line), false))
                .toList();
    }

    public boolean ignores(String path) {
        List<String> parts = Glob.partsOf(path);
        return lines.reversed().stream()
                .filter(line -> line.glob.covers(parts))
                .findFirst()
                .map(line -> !line.exception)
                .orElse(false);
    }

    /** Whether a {@code !} rule might re-include something inside this folder, which must then be searched. */
    public boolean mayReincludeFrom(String folder) {
        List<String> parts = Glob.partsOf(folder);
        return lines.stream().anyMatch(line -> line.exception && line.glob.mayReachInto(parts));
    }
}
