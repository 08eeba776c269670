package dev.firepit.sandbox.diff;

import com.github.difflib.algorithm.Change;
import com.github.difflib.algorithm.myers.MyersDiffWithLinearSpace;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CancellationException;

/** Writes the hunks that turn one list of lines into another. Lines keep their line feeds. */
final class LineDiff {
    private static final int CONTEXT = 3;

    /** The search takes quadratic time. After about a second of it, the changed part is replaced whole. */
    private static final long MAX_EFFORT = 100_000_000;

    private final List<String> before;
    private final List<String> after;
    private final BitSet removed = new BitSet();
    private final BitSet added = new BitSet();
    private long effort;

    LineDiff(List<String> before, List<String> after) {
        this.before = before;
        this.after = after;
        int shorter = Math.min(before.size(), after.size());
        int head = 0;
        while (head < shorter && before.get(head).equals(after.get(head))) {
            head++;
        }
        int tail = 0;
        while (head + tail < shorter
                && before.reversed().get(tail).equals(after.reversed().get(tail))) {
            tail++;
        }
        markChanges(head, before.size() - tail, after.size() - tail);
    }

    private void markChanges(int head, int beforeEnd, int afterEnd) {
        try {
            for (Change change : new MyersDiffWithLinearSpace<String>(this::areEqual)
                    .computeDiff(before.subList(head, beforeEnd), after.subList(head, afterEnd), null)) {
                removed.set(head + change.startOriginal, head + change.endOriginal);
                added.set(head + change.startRevised, head + change.endRevised);
            }
        } catch (CancellationException e) {
            removed.set(head, beforeEnd);
            added.set(head, afterEnd);
        }
    }

    private boolean areEqual(String one, String other) {
        effort += 1 + one.length() / 256;
        if (effort > MAX_EFFORT) {
            throw new CancellationException();
        }
        return one.equals(other);
    }

    void writeTo(Appendable out) throws IOException {
        int old = 0;
        int fresh = 0;
        for (int gap = unchangedRun(0, 0); hasChange(old + gap, fresh + gap); gap = unchangedRun(old, fresh)) {
            int oldStart = old + Math.max(0, gap - CONTEXT);
            int freshStart = fresh + Math.max(0, gap - CONTEXT);
            do {
                old = removed.nextClearBit(old + gap);
                fresh = added.nextClearBit(fresh + gap);
                gap = unchangedRun(old, fresh);
            } while (gap <= 2 * CONTEXT && hasChange(old + gap, fresh + gap));
            int trailing = Math.min(gap, CONTEXT);
            writeHunk(oldStart, old + trailing, freshStart, fresh + trailing, out);
        }
    }

    private boolean hasChange(int old, int fresh) {
        return removed.get(old) || added.get(fresh);
    }

    private int unchangedRun(int old, int fresh) {
        int length = 0;
        while (old + length < before.size() && !hasChange(old + length, fresh + length)) {
            length++;
        }
        return length;
    }

    private void writeHunk(int oldStart, int oldEnd, int freshStart, int freshEnd, Appendable out) throws IOException {
        out.append("@@ -" + range(oldStart, oldEnd) + " +" + range(freshStart, freshEnd) + " @@\n");
        int old = oldStart;
        int fresh = freshStart;
        while (old < oldEnd || fresh < freshEnd) {
            if (old < oldEnd && removed.get(old)) {
                writeLine('-', before.get(old++), out);
            } else if (added.get(fresh)) {
                writeLine('+', after.get(fresh++), out);
            } else {
                writeLine(' ', before.get(old++), out);
                fresh++;
            }
        }
    }

    private static String range(int start, int end) {
        return switch (end - start) {
            case 0 -> start + ",0";
            case 1 -> String.valueOf(end);
            default -> (start + 1) + "," + (end - start);
        };
    }

    private static void writeLine(char sign, String line, Appendable out) throws IOException {
        out.append(sign).append(line).append(line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n");
    }
}
