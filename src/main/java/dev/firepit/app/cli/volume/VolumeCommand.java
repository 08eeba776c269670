package dev.firepit.app.cli.volume;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.volume.VolumeDocument;
import dev.firepit.http.api.volume.VolumeResource.NewVolume;
import dev.firepit.http.api.volume.VolumeResource.NewVolumeSnapshot;
import dev.firepit.volume.VolumeService;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit volume} command and its subcommands. */
@Command(
        name = "volume",
        description = "Keeps folders that outlive sandboxes and are shared between them.",
        subcommands = {
            VolumeCommand.Create.class,
            VolumeCommand.Ls.class,
            VolumeCommand.TakeSnapshot.class,
            VolumeCommand.Clone.class,
            VolumeCommand.Rm.class
        })
public final class VolumeCommand {
    private static final String JSON = "Print the new volume as JSON.";

    @Command(name = "create", description = "Makes an empty volume, and prints its name.")
    static final class Create implements Runnable {
        @Parameters(paramLabel = "NAME", description = "Letters, digits, hyphens and underscores.")
        String name = "";

        @Option(names = "--size", paramLabel = "MIB", description = "The most that it may use (default: no limit).")
        @Nullable
        Integer size;

        @Option(names = "--json", description = JSON)
        boolean json;

        @Override
        public void run() {
            VolumeService.requireValidName("NAME", name);
            make("/volumes", new NewVolume(name, size), json);
        }
    }

    @Command(name = "snapshot", description = "Makes a read-only copy of a volume, and prints its name.")
    static final class TakeSnapshot implements Runnable {
        @Parameters(index = "0", paramLabel = "SOURCE", description = "The volume to copy.")
        String source = "";

        @Parameters(index = "1", paramLabel = "NAME", description = "The snapshot's name.")
        String name = "";

        @Option(names = "--json", description = JSON)
        boolean json;

        @Override
        public void run() {
            make(routeOf("SOURCE", source) + "/snapshot", new NewVolumeSnapshot(name), json);
        }
    }

    @Command(name = "clone", description = "Makes a writable copy of a volume or a snapshot, and prints its name.")
    static final class Clone implements Runnable {
        @Parameters(index = "0", paramLabel = "SOURCE", description = "The volume to copy.")
        String source = "";

        @Parameters(index = "1", paramLabel = "NAME", description = "The clone's name.")
        String name = "";

        @Option(names = "--size", paramLabel = "MIB", description = "The most that it may use (default: the source's).")
        @Nullable
        Integer size;

        @Option(names = "--json", description = JSON)
        boolean json;

        @Override
        public void run() {
            make(routeOf("SOURCE", source) + "/clone", new NewVolume(name, size), json);
        }
    }

    private static void make(String route, RequestDocument request, boolean json) {
        try (var server = ServerConnection.findOrStart()) {
            ApiReply<VolumeDocument> volume = server.api().post(route, request, VolumeDocument.class);
            Printer.line(json ? volume.prettyJson() : volume.document().name());
        }
    }

    @Command(name = "ls", description = "Lists volumes and their snapshots.")
    static final class Ls implements Runnable {
        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            List<ApiReply<VolumeDocument>> volumes = List.of();
            if (!ServerConnection.isUnused()) {
                try (var server = ServerConnection.find()) {
                    volumes = server.api().getAll("/volumes", VolumeDocument.class);
                }
            }
            if (json) {
                Printer.jsonItems(volumes);
                return;
            }
            var table = new TextTable("NAME", "KIND", "USED", "SIZE", "SOURCE", "AGE");
            for (VolumeDocument volume : ApiReply.documents(volumes)) {
                Integer sizeMib = volume.sizeMib();
                table.add(List.of(
                        volume.name(),
                        volume.readOnly() ? "snapshot" : "volume",
                        TextTable.bytes(volume.usedBytes()),
                        sizeMib == null ? "-" : TextTable.bytes((long) sizeMib << 20),
                        requireNonNullElse(volume.source(), "-"),
                        TextTable.span(volume.createdAt(), Instant.now())));
            }
            Printer.line(table.text());
        }
    }

    @Command(name = "rm", description = "Deletes volumes with their files, and prints their names.")
    static final class Rm implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "NAME", description = "The volumes' names.")
        List<String> names = new ArrayList<>();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(names, (server, name) -> server.api().delete(routeOf("NAME", name)));
        }
    }

    /** Checks the name, because an empty one or {@code ..} would address another route. */
    private static String routeOf(String label, String name) {
        VolumeService.requireValidName(label, name);
        return route("/volumes/%s", name);
    }
}
