package dev.firepit;

import dev.firepit.cli.FirepitCommand;
import io.quarkus.runtime.annotations.QuarkusMain;

/** The entry point. Quarkus starts only if the command serves. */
@QuarkusMain
public final class Main {
    private Main() {}

    public static void main(String... arguments) {
        System.exit(FirepitCommand.execute(arguments));
    }
}
