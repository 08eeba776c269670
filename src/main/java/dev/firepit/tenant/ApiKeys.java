package dev.firepit.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.FirepitException;
import dev.firepit.host.DataFolder;
import dev.firepit.host.HostFiles;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;

/** The configured admin key, or one that is made on first use. */
public final class ApiKeys {
    private final String admin;

    public ApiKeys(Settings settings) {
        admin = settings.optional(Setting.API_KEY)
                .orElseGet(() -> readOrMake(DataFolder.of(settings).apiKey()));
    }

    private static String readOrMake(Path file) {
        try {
            if (!Files.exists(file) || Files.readString(file).isBlank()) {
                var secret = new byte[20];
                new SecureRandom().nextBytes(secret);
                // Older E2B SDKs insist on this shape.
                HostFiles.writeAtomically(file, ("e2b_" + HexFormat.of().formatHex(secret) + "\n").getBytes(UTF_8));
            }
            return Files.readString(file).strip();
        } catch (IOException e) {
            throw FirepitException.couldNot("keep the API key in " + file, e);
        }
    }

    public String admin() {
        return admin;
    }

    public boolean accepts(String key) {
        return MessageDigest.isEqual(key.getBytes(UTF_8), admin.getBytes(UTF_8));
    }
}
