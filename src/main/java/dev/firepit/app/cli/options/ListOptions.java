package dev.firepit.app.cli.options;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The flags of a listing of things that have labels. */
public final class ListOptions {
    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "Only those with this label. Repeatable.")
    public List<String> labels = new ArrayList<>();

    @Option(
            names = {"-q", "--quiet"},
            description = "Print only ids.")
    boolean quiet;

    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    public boolean json;

    /** Whether a program is to read the list, as ids or as JSON. */
    public boolean isForProgram() {
        if (quiet && json) {
            throw FirepitException.invalid("--json", "it can't go with -q; drop one of them");
        }
        return quiet || json;
    }
}
