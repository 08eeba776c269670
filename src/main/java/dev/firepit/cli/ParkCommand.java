package dev.firepit.cli;

import dev.firepit.server.Server;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(name = "park", description = "Suspends a stopped server's sandboxes, for the next server to resume.")
final class ParkCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        return Server.park();
    }
}
