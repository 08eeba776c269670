package dev.firepit.settings;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The settings that are secret, as systemd hands them to a service: one file each, in a folder of its own. */
final class SystemdCredentials {
    private static final Map<String, Setting> FILES = Map.of(
            "master-key", Setting.MASTER_KEY_FILE,
            "tls-certificate", Setting.TLS_CERTIFICATE_FILE,
            "tls-key", Setting.TLS_KEY_FILE);

    private SystemdCredentials() {}

    /** By the settings' keys. */
    static Map<String, String> read(Map<String, String> environment) {
        String folder = environment.get("CREDENTIALS_DIRECTORY");
        if (folder == null) {
            return Map.of();
        }
        var values = new HashMap<String, String>();
        FILES.forEach((name, setting) -> {
            if (Files.exists(Path.of(folder, name))) {
                values.put(setting.key(), Path.of(folder, name).toString());
            }
        });
        Path apiKey = Path.of(folder, "api-key");
        if (Files.exists(apiKey)) {
            values.put(Setting.API_KEY.key(), SettingsFile.readValue(apiKey));
        }
        return values;
    }
}
