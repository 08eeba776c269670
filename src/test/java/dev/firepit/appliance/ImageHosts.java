package dev.firepit.appliance;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Creates emulated hosts that boot the host image, configured by cloud-init or by files on the boot partition. */
final class ImageHosts {
    static final String READY = " is ready";

    private ImageHosts() {}

    static EmulatedHost withCloudInit(Path folder) throws IOException {
        var settings = Map.of("path", "/etc/firepit/firepit.properties", "content", BuiltArtifacts.settingsText());
        var config = Map.of("ssh_authorized_keys", List.of(newKey(folder)), "write_files", List.of(settings));
        Path seed = Files.createDirectory(folder.resolve("seed"));
        Files.writeString(seed.resolve("user-data"), "#cloud-config\n" + new ObjectMapper().writeValueAsString(config));
        Files.writeString(seed.resolve("meta-data"), "instance-id: one\nlocal-hostname: seeded\n");
        CommandResult.of("xorriso", "-as", "mkisofs", "-V", "cidata", "-J", "-r", "-o", seed + ".iso", seed.toString())
                .succeeded();
        return server(new EmulatedHost(folder, BuiltArtifacts.path("image/firepit_1.qcow2"), "qcow2", "24G"))
                .with("-drive", "if=virtio,format=raw,readonly=on,file=" + seed + ".iso");
    }

    /** Writes these files and an SSH key on the boot partition, as an editor on Windows would save them. */
    static EmulatedHost withBootFiles(Path folder, String size, Map<String, String> files) throws IOException {
        Path given = Files.createDirectory(folder.resolve("firepit"));
        var all = new HashMap<>(files);
        all.put("authorized_keys", newKey(folder) + "\n");
        for (var file : all.entrySet()) {
            Files.writeString(
                    given.resolve(file.getKey()), "\uFEFF" + file.getValue().replace("\n", " \r\n"));
        }
        Path disk = folder.resolve("image.raw");
        CommandResult.of(
                        "cp",
                        "--sparse=always",
                        BuiltArtifacts.path("image/firepit_1.raw").toString(),
                        disk.toString())
                .succeeded();
        CommandResult.of("mcopy", "-s", "-i", disk + "@@1M", given.toString(), "::/")
                .succeeded();
        return server(new EmulatedHost(folder, disk, "raw", size));
    }

    private static EmulatedHost server(EmulatedHost machine) {
        // QEMU caches translated code by address, and reading its other clocks is slow.
        return machine.with("-device", "e1000e,netdev=lan,romfile=")
                .with("-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra=norandmaps tsc=reliable");
    }

    private static String newKey(Path folder) throws IOException {
        CommandResult.of(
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

    /** Reboots, and returns what the console showed until the server was ready. */
    static String reboot(EmulatedHost machine) {
        int seen = machine.console().length();
        machine.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot");
        return machine.awaitConsole(seen, READY);
    }
}
