package dev.firepit.app.cli.host;

import dev.firepit.app.server.Server;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** The {@code firepit park} command. */
@Command(name = "park", description = "Suspends a stopped server's sandboxes, for the next server to resume.")
public final class ParkCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        return Server.park();
    }
}
