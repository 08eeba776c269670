package dev.firepit.vm.agent;

import dev.firepit.base.error.FirepitException;

/** A terminal's size in characters. */
public record WindowSize(int cols, int rows) {
    private static final int MAX = 65_535;

    public WindowSize {
        check("cols", cols);
        check("rows", rows);
    }

    private static void check(String field, int value) {
        if (value < 1 || value > MAX) {
            throw FirepitException.invalid(field, "%d is out of range; use 1 to %d".formatted(value, MAX));
        }
    }
}
