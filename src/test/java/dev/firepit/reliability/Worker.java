package dev.firepit.reliability;

/** A client that knows what it was promised, and what the one call that a crash cut short may have done. */
interface Worker {
    /** Makes one random call. */
    void step();

    /** Compares what a new server holds with what was acknowledged, and learns how the last call came out. */
    void check();

    /** Checks all that is left, and deletes it. */
    void finish();

    /** Its latest calls, for a failure's message. */
    String history();
}
