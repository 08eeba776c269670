package dev.firepit.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.error.FirepitException;
import dev.firepit.host.HostCommand;
import dev.firepit.host.Ids;
import dev.firepit.host.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A bundle that runs the host's {@code /bin/true} with runc's own defaults. */
record Container(Path bundle) {
    private static final List<String> PROGRAMS = List.of("/usr", "/bin", "/lib", "/lib64");

    /** Throws if runc is missing or can't run it. */
    static Container prepare(Path bundle) {
        try {
            Files.createDirectories(bundle.resolve("rootfs"));
            Path file = bundle.resolve("config.json");
            HostCommand.run("runc", "spec", "--bundle", bundle);
            ObjectNode config = Json.read(file, ObjectNode.class);
            config.withObjectProperty("process")
                    .put("terminal", false)
                    .putArray("args")
                    .add("/bin/true");
            PROGRAMS.stream()
                    .filter(folder -> Files.exists(Path.of(folder)))
                    .forEach(folder -> config.withArrayProperty("mounts")
                            .addObject()
                            .put("destination", folder)
                            .put("source", folder)
                            .put("type", "bind")
                            .putArray("options")
                            .add("bind")
                            .add("ro"));
            Files.write(file, Json.bytes(config));
        } catch (IOException e) {
            throw FirepitException.couldNot("make a container's bundle", e);
        }
        var container = new Container(bundle);
        HostCommand.run(container.command().toArray());
        return container;
    }

    List<String> command() {
        return List.of(
                HostCommand.require("runc").toString(),
                "--root",
                bundle.resolve("state").toString(),
                "run",
                "--bundle",
                bundle.toString(),
                "firepit-bench-" + Ids.next());
    }
}
