package dev.firepit.reliability;

/** A client that tracks what the server acknowledged, and what a call that a crash interrupted may have done. */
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
