package dev.firepit.base.settings;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The settings that are secret, as systemd hands them to a service: one file each, in a folder of its own. */
final class SystemdCredentials {
    private static final Map<String, String> FILES = Map.of(
            "master-key", "firepit.master-key-file",
            "tls-certificate", "firepit.tls.certificate-file",
            "tls-key", "firepit.tls.key-file");

    private static final Map<String, String> VALUES = Map.of(
            "api-key", "firepit.api-key",
            "database-url", "firepit.database-url",
            "s3-access-key-id", "firepit.s3.access-key-id",
            "s3-secret-access-key", "firepit.s3.secret-access-key");

    private SystemdCredentials() {}

    /** Returns the values of the credentials that exist, keyed by setting. */
    static Map<String, String> read(Map<String, String> environment) {
        String folder = environment.get("CREDENTIALS_DIRECTORY");
        if (folder == null) {
            return Map.of();
        }
        var values = new HashMap<String, String>();
        FILES.forEach((name, key) -> {
            if (Files.exists(Path.of(folder, name))) {
                values.put(key, Path.of(folder, name).toString());
            }
        });
        VALUES.forEach((name, key) -> {
            if (Files.exists(Path.of(folder, name))) {
                values.put(key, SettingsFile.readValue(Path.of(folder, name)));
            }
        });
        return values;
    }
}
