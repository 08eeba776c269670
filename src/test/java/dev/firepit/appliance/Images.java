package dev.firepit.appliance;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.lab.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Machines with the host image on their disk, given their keys and settings in either of the two ways. */
final class Images {
    static final String READY = " is ready";

    private Images() {}

    static Machine withCloudInit(Path folder) throws IOException {
        var settings = Map.of("path", "/etc/firepit/firepit.properties", "content", Built.settingsText());
        var config = Map.of("ssh_authorized_keys", List.of(newKey(folder)), "write_files", List.of(settings));
        Path seed = Files.createDirectory(folder.resolve("seed"));
        Files.writeString(seed.resolve("user-data"), "#cloud-config\n" + new ObjectMapper().writeValueAsString(config));
        Files.writeString(seed.resolve("meta-data"), "instance-id: one\nlocal-hostname: seeded\n");
        Run.of("xorriso", "-as", "mkisofs", "-V", "cidata", "-J", "-r", "-o", seed + ".iso", seed.toString())
                .succeeded();
        return server(new Machine(folder, Built.part("image/firepit_1.qcow2"), "qcow2", "24G"))
                .with("-drive", "if=virtio,format=raw,readonly=on,file=" + seed + ".iso");
    }

    /** Writes these files and an SSH key on the boot partition, as an editor on Windows would save them. */
    static Machine withBootFiles(Path folder, String size, Map<String, String> files) throws IOException {
        Path given = Files.createDirectory(folder.resolve("firepit"));
        var all = new HashMap<>(files);
        all.put("authorized_keys", newKey(folder) + "\n");
        for (var file : all.entrySet()) {
            Files.writeString(
                    given.resolve(file.getKey()), "\uFEFF" + file.getValue().replace("\n", " \r\n"));
        }
        Path disk = folder.resolve("image.raw");
        Run.of("cp", "--sparse=always", Built.part("image/firepit_1.raw").toString(), disk.toString())
                .succeeded();
        Run.of("mcopy", "-s", "-i", disk + "@@1M", given.toString(), "::/").succeeded();
        return server(new Machine(folder, disk, "raw", size));
    }

    private static Machine server(Machine machine) {
        // QEMU caches translated code by address, and reading its other clocks is slow.
        return machine.with("-device", "e1000e,netdev=lan,romfile=")
                .with("-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra=norandmaps tsc=reliable");
    }

    private static String newKey(Path folder) throws IOException {
        Run.of(
                        "ssh-keygen",
                        "-q",
                        "-t",
                        "ed25519",
                        "-N",
                        "",
                        "-f",
                        folder.resolve("key").toString())
                .succeeded();
        return Files.readString(folder.resolve("key.pub")).strip();
    }

    /** Returns what the console showed up to the server's being ready. */
    static String reboot(Machine machine) {
        int seen = machine.console().length();
        machine.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot");
        return machine.awaitConsole(seen, READY);
    }
}
