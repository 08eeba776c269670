package dev.firepit.backup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the master key and the API key, and warns when a backup or a restore lacks one. A backup includes only keys
 * that are in the data folder, since an operator who keeps a key elsewhere wants it apart from the data.
 */
final class BackupKeys {
    private static final Path CREDENTIALS = Path.of("/etc/credstore");

    private final Settings settings;
    private final DataFolder data;

    BackupKeys(Settings settings) {
        this.settings = settings;
        this.data = DataFolder.of(settings);
    }

    /** The file that a server would take the master key from. */
    private Path masterKey() {
        return settings.server()
                .masterKeyFile()
                .or(() -> credential("master-key"))
                .orElse(data.masterKey());
    }

    /** Finds a systemd credential on disk. systemd passes credentials to the service, but not to a command. */
    private Optional<Path> credential(String name) {
        return Optional.of(CREDENTIALS.resolve("firepit." + name))
                .filter(file -> Systemd.managesFolder(data) && Files.exists(file));
    }

    Optional<String> masterKeyDigest() throws IOException {
        return digest(masterKey());
    }

    private static Optional<String> digest(Path key) throws IOException {
        if (!Files.isRegularFile(key)) {
            return Optional.empty();
        }
        String base64 = Files.readString(key, ISO_8859_1).replaceAll("[^A-Za-z0-9+/]", "");
        return Optional.of(HostFiles.sha256(("firepit backup " + base64).getBytes(UTF_8)));
    }

    void warnOfKeysNotBackedUp(Consumer<String> notes) throws IOException {
        Optional<String> inFolder = digest(data.masterKey());
        if (inFolder.isEmpty() || !inFolder.equals(masterKeyDigest())) {
            String where = masterKey().equals(data.masterKey()) ? "outside the data folder" : "in " + masterKey();
            notes.accept(
                    "the master key is kept %s and is NOT in the backup; keep a copy, since a restored server won't start without it"
                            .formatted(where));
        }
        if (hasOutsideApiKey() || !Files.exists(data.apiKey())) {
            notes.accept("the API key is configured outside the data folder, and is not in the backup");
        }
    }

    void warnOfKeysNotRestored(@Nullable String wanted, Consumer<String> notes) throws IOException {
        Optional<String> found = masterKeyDigest();
        if (found.isEmpty()) {
            notes.accept("the server won't start until the master key is in %s, or FIREPIT_MASTER_KEY_FILE names it"
                    .formatted(masterKey()));
        } else if (wanted != null && !wanted.equals(found.get())) {
            notes.accept("%s isn't the master key that this backup needs; the server won't start until it is"
                    .formatted(masterKey()));
        }
        if (hasOutsideApiKey()) {
            notes.accept("the server will use the API key that is configured on this host");
        } else if (!Files.exists(data.apiKey())) {
            notes.accept(
                    "the backup holds no API key; set FIREPIT_API_KEY to the old one, or the server makes another");
        }
    }

    private boolean hasOutsideApiKey() {
        return settings.server().apiKey().isPresent() || credential("api-key").isPresent();
    }
}
