package dev.firepit.app.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Saves the settings that {@code park} needs as the last server had them, so that a later mistake in the settings can't
 * keep the sandboxes from being suspended.
 */
final class ParkSettings {
    private static final List<String> NEEDED = List.of(
            "data-dir",
            "cache-dir",
            "database-url",
            "vmm",
            "firecracker.dir",
            "firecracker.version",
            "firecracker.sha256",
            "store.step-mib",
            "store.max-mib",
            "store.floor-mib",
            "limits.disk-mib-per-second",
            "memory.reserve-mib",
            "first-uid");

    private ParkSettings() {}

    static void save(Settings settings) {
        String text = NEEDED.stream().map(settings::asLine).collect(Collectors.joining());
        Path file = DataFolder.of(settings).parkSettings();
        try {
            // Write only if they have changed, so that a server still starts on a full disk.
            if (!Files.exists(file) || !Files.readString(file).equals(text)) {
                HostFiles.writeAtomically(file, text.getBytes(UTF_8));
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("write " + file, e);
        }
    }

    /** Empty if no server has run here. */
    static Optional<Settings> load() {
        DataFolder data = dataFolder();
        FolderFormat.requireUsable(data);
        return Optional.of(data.parkSettings())
                .filter(Files::exists)
                .map(file -> Settings.from(Map.of("FIREPIT_CONFIG", file.toString()))
                        // The API never opens.
                        .with("listen", "127.0.0.1:0")
                        .with("api-key", Ids.next()));
    }

    private static DataFolder dataFolder() {
        try {
            return DataFolder.of(Settings.load());
        } catch (FirepitException e) {
            System.err.println("firepit: going on without the settings file, since " + e.getMessage());
            var environment = new HashMap<>(System.getenv());
            environment.put("FIREPIT_CONFIG", "/dev/null");
            return DataFolder.of(Settings.from(environment));
        }
    }
}
