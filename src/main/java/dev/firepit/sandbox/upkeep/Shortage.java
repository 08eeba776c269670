package dev.firepit.sandbox.upkeep;

/** How short the host is of disk space or memory. */
enum Shortage {
    NONE,

    /** Nothing is paused yet. Guests are quick, so the server already notes what each of them has used. */
    NEAR,

    /** The heaviest users are paused. */
    SHORT,

    /** Every sandbox that uses more is paused. */
    CRITICAL;

    /** Compares what is free with the minimum that the host keeps. */
    static Shortage of(long free, long minimum) {
        if (free < minimum / 4) {
            return CRITICAL;
        }
        if (free < minimum) {
            return SHORT;
        }
        return free < 2 * minimum ? NEAR : NONE;
    }
}
