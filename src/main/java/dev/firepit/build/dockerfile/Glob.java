package dev.firepit.build.dockerfile;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** A pattern over paths with {@code *}, {@code ?}, {@code [a-z]}, and {@code **} for any number of folders. */
public final class Glob {
    private final List<String> parts;

    public Glob(String pattern) {
        parts = partsOf(pattern);
    }

    /** Splits a path into names, resolving {@code .} and {@code ..}. A {@code ..} at the root is dropped. */
    public static List<String> partsOf(String path) {
        var parts = new ArrayList<String>();
        for (String part : path.split("/", -1)) {
            if (part.equals("..") && !parts.isEmpty()) {
                parts.removeLast();
            } else if (!part.isEmpty() && !part.equals(".") && !part.equals("..")) {
                parts.add(part);
            }
        }
        return parts;
    }

    /** Resolves a path against a folder, and returns it as a normalized absolute path. */
    public static String resolve(String folder, String path) {
        return "/" + String.join("/", partsOf(path.startsWith("/") ? path : folder + "/" + path));
    }

    public static boolean hasWildcard(String text) {
        return text.chars().anyMatch(next -> "*?[".indexOf(next) >= 0);
    }

    /** Whether it matches the path, or a folder that the path is in. */
    public boolean covers(List<String> path) {
        return !parts.isEmpty() && follow(path).get(parts.size());
    }

    /** Whether it could match something inside this folder. */
    public boolean mayReachInto(List<String> folder) {
        return !follow(folder).isEmpty();
    }

    /**
     * Returns every number of pattern parts that the path could have consumed. Tracking them as a set avoids the
     * exponential cost of backtracking.
     */
    private BitSet follow(List<String> path) {
        var reached = new BitSet();
        reached.set(0);
        for (String name : path) {
            var next = new BitSet();
            for (int i = reached.nextSetBit(0); i >= 0; i = reached.nextSetBit(i + 1)) {
                if (i == parts.size()) {
                    next.set(i);
                } else if (parts.get(i).equals("**")) {
                    reached.set(i + 1, i + 1 < parts.size() || reached.get(i + 1));
                    next.set(i, i + 2);
                } else if (matches(parts.get(i), name)) {
                    next.set(i + 1);
                }
            }
            reached = next;
        }
        return reached;
    }

    /** Whether one file name matches one part of a pattern. */
    public static boolean matches(String pattern, String name) {
        int at = 0;
        int star = -1;
        int resume = 0;
        for (int i = 0; i < name.length(); ) {
            if (pattern.startsWith("*", at)) {
                star = ++at;
                resume = i;
                continue;
            }
            int after = at < pattern.length() ? matchOne(pattern, at, name.charAt(i)) : -1;
            if (after >= 0) {
                at = after;
                i++;
            } else if (star >= 0) {
                at = star;
                i = ++resume;
            } else {
                return false;
            }
        }
        return pattern.substring(at).chars().allMatch(next -> next == '*');
    }

    /** Matches one character, and returns the next position in the pattern, or -1 if it doesn't match. */
    private static int matchOne(String pattern, int at, char given) {
        char wanted = pattern.charAt(at);
        int close = wanted == '[' ? pattern.indexOf(']', at + 2) : -1;
        if (close >= 0) {
            boolean negated = pattern.charAt(at + 1) == '^';
            boolean within = false;
            for (int i = negated ? at + 2 : at + 1; i < close; i++) {
                char low = pattern.charAt(i);
                i += i + 2 < close && pattern.charAt(i + 1) == '-' ? 2 : 0;
                within |= low <= given && given <= pattern.charAt(i);
            }
            return within != negated ? close + 1 : -1;
        }
        if (wanted == '\\' && at + 1 < pattern.length()) {
            return pattern.charAt(at + 1) == given ? at + 2 : -1;
        }
        return wanted == '?' || wanted == given ? at + 1 : -1;
    }
}
