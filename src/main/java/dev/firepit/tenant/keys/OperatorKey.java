package dev.firepit.tenant.keys;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The admin key that isn't stored in the catalog. It comes from the settings, or from a file in the data folder that is
 * generated on first use.
 */
public final class OperatorKey {
    private final Path file;
    private final String admin;

    public OperatorKey(Settings settings) {
        file = DataFolder.of(settings).apiKey();
        admin = settings.server().apiKey().orElseGet(this::readOrCreateFile);
    }

    String readOrCreateFile() {
        try {
            if (!Files.exists(file) || Files.readString(file).isBlank()) {

                HostFiles.writeAtomically(file, (ApiKeyService.generate() + "\n").getBytes(UTF_8));
            }
            return Files.readString(file).strip();
        } catch (IOException e) {
            throw FirepitException.couldNot("keep the API key in " + file, e);
        }
    }

    public String admin() {
        return admin;
    }
}
