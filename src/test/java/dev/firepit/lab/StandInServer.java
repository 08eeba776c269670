package dev.firepit.lab;

import java.nio.file.Path;
import java.util.Map;

/** A server whose VMs are stand-ins without a guest, for work that needs more sandboxes than the lab has room for. */
public final class StandInServer {
    /** A stand-in's start takes 150 ms and no CPU, so a high rate needs many at once. */
    public static final int STARTS_AT_ONCE = 64;

    private static final Map<String, String> SETTINGS = Map.of(
            "FIREPIT_POOL_MAX", "0",
            "FIREPIT_MEMORY_OVERCOMMIT", "100000",
            "FIREPIT_ADMISSION_STARTS_AT_ONCE", String.valueOf(STARTS_AT_ONCE));

    private StandInServer() {}

    /**
     * Restarts a server that has already made its template, runs the step, and stops the server. The step must delete
     * its sandboxes.
     */
    public static void run(LabServer server, Runnable step) {
        Path program = server.dataDir().resolveSibling("stand-in-vmm");
        CommandResult.of("cc", "-O2", "-static", "-D_GNU_SOURCE", "-o", program.toString(), "src/test/c/stand-in-vmm.c")
                .succeeded();
        Map<String, String> before = server.env();
        try {
            SETTINGS.forEach(server::set);
            server.restartAs("serve", "--stand-in-vmm", program.toString());
            step.run();
        } finally {
            SETTINGS.keySet().forEach(name -> server.set(name, before.getOrDefault(name, "")));
            server.stop();
        }
    }
}
