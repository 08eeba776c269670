package dev.firepit.app.server;

/** What a server process was started for. */
enum ServerMode {
    SERVING,
    /** Serves for one job. Stopping ends every VM and deletes the data folder. */
    SCRATCH,
    /** Serves nobody, and only suspends the sandboxes. */
    PARKING,
    /** Serves nobody, and only moves the catalog into a fleet's. */
    JOINING
}
