package dev.firepit.base.settings;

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

    private static final Map<String, Setting> VALUES = Map.of(
            "api-key", Setting.API_KEY,
            "database-url", Setting.DATABASE_URL,
            "s3-access-key-id", Setting.S3_ACCESS_KEY_ID,
            "s3-secret-access-key", Setting.S3_SECRET_ACCESS_KEY);

    private SystemdCredentials() {}

    /** Returns the values of the credentials that exist, keyed by setting. */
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
        VALUES.forEach((name, setting) -> {
            if (Files.exists(Path.of(folder, name))) {
                values.put(setting.key(), SettingsFile.readValue(Path.of(folder, name)));
            }
        });
        return values;
    }
}
