package dev.firepit;

import dev.firepit.app.cli.FirepitCommand;
import io.quarkus.runtime.annotations.QuarkusMain;

/** The entry point. Quarkus starts only if the command serves. */
@QuarkusMain
public final class Main {
    private Main() {}

    public static void main(String... arguments) {
        // On Linux the JDK's socket pollers are virtual threads by default. In a native image, a wait for a monitor
        // or for a class to be initialized can swallow a poller's wake-up, and every read that the poller serves then
        // hangs (oracle/graal 13787 and 15051).
        System.setProperty("jdk.pollerMode", "SYSTEM_THREADS");
        System.exit(FirepitCommand.execute(arguments));
    }
}
