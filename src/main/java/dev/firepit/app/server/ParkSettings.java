package dev.firepit.app.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Saves the settings that {@code park} needs as the last server had them, so that a later mistake in the settings can't
 * keep the sandboxes from being suspended.
 */
final class ParkSettings {
    private static final List<Setting> NEEDED = List.of(
            Setting.DATA_DIR,
            Setting.CACHE_DIR,
            Setting.DATABASE_URL,
            Setting.VMM,
            Setting.FIRECRACKER_DIR,
            Setting.FIRECRACKER_VERSION,
            Setting.FIRECRACKER_SHA256,
            Setting.STORE_STEP_MIB,
            Setting.STORE_MAX_MIB,
            Setting.MEMORY_RESERVE_MIB,
            Setting.FIRST_UID);

    private ParkSettings() {}

    static void save(Settings settings) {
        var text = new StringBuilder();
        for (Setting setting : NEEDED) {
            boolean isPath =
                    setting.key().endsWith("dir") && settings.optional(setting).isPresent();
            text.append(
                    "%s=\"%s\"\n".formatted(setting.key(), isPath ? settings.path(setting) : settings.text(setting)));
        }
        Path file = DataFolder.of(settings).parkSettings();
        try {
            // Write only if they have changed, so that a server still starts on a full disk.
            if (!Files.exists(file) || !Files.readString(file).contentEquals(text)) {
                HostFiles.writeAtomically(file, text.toString().getBytes(UTF_8));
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
                        .with(Setting.LISTEN, "127.0.0.1:0")
                        .with(Setting.API_KEY, Ids.next()));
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
