package dev.firepit.app.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.host.Subprocess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A bundle that runs the host's {@code /bin/true} with runc's own defaults. */
record RuncContainer(Path bundle) {
    private static final List<String> PROGRAMS = List.of("/usr", "/bin", "/lib", "/lib64");

    /** Throws if runc is missing or can't run it. */
    static RuncContainer prepare(Path bundle) {
        try {
            Files.createDirectories(bundle.resolve("rootfs"));
            Path file = bundle.resolve("config.json");
            Subprocess.run("runc", "spec", "--bundle", bundle);
            ObjectNode config = StoredJson.read(file, ObjectNode.class);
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
            Files.write(file, StoredJson.bytes(config));
        } catch (IOException e) {
            throw FirepitException.couldNot("make a container's bundle", e);
        }
        var container = new RuncContainer(bundle);
        Subprocess.run(container.command().toArray());
        return container;
    }

    List<String> command() {
        return List.of(
                Subprocess.require("runc").toString(),
                "--root",
                bundle.resolve("state").toString(),
                "run",
                "--bundle",
                bundle.toString(),
                "firepit-bench-" + Ids.next());
    }
}
