package dev.firepit.egress.secret;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Encrypts under the master key. A sealed value is an {@link AesGcmCipher}'s output in base64. */
@Singleton
public final class Vault {

    private static final int KEY_BYTES = 32;

    private final SecureRandom random = new SecureRandom();
    private final Path file;
    private final byte[] key;

    Vault(Settings settings, AuthorityTable authority) {
        Optional<Path> configured = settings.server().masterKeyFile();
        file = configured.orElse(DataFolder.of(settings).masterKey());
        if (!Files.exists(file)) {
            // The CA's key is the first value to be sealed, so its presence shows that a master key existed.
            if (authority.find().isPresent()) {
                throw keyFileError("is missing, and the catalog holds data that only it opens; put it back");
            }
            if (configured.isPresent()) {
                throw keyFileError("is missing; make it with `head -c 32 /dev/urandom | base64`");
            }
            generateKeyFile();
        }
        key = readKeyFile();
    }

    private void generateKeyFile() {
        try {
            String text = Base64.getEncoder().encodeToString(randomBytes(KEY_BYTES)) + "\n";
            HostFiles.writeAtomically(file, text.getBytes(UTF_8));
        } catch (IOException e) {
            throw FirepitException.couldNot("keep the master key in " + file, e);
        }
    }

    private byte[] readKeyFile() {
        try {
            String text = new String(Files.readAllBytes(file), UTF_8).replaceAll("[\\s\\ufeff]", "");
            if (!text.matches("[A-Za-z0-9+/]{43}=?")) {
                throw keyFileError("doesn't hold 32 bytes in base64; correct it");
            }
            return Base64.getDecoder().decode(text.getBytes(ISO_8859_1));
        } catch (IOException e) {
            throw FirepitException.couldNot("read the master key", e);
        }
    }

    /**
     * Encrypts a value. {@code label} is authenticated with it and names its purpose, so that it can't be used for
     * another.
     */
    public String seal(String label, byte[] plain) {
        return Base64.getEncoder().encodeToString(new AesGcmCipher(key, random).seal(label, plain));
    }

    public byte[] open(String label, String sealed) {
        byte[] decoded = Base64.getDecoder().decode(sealed);
        if (!AesGcmCipher.isWellFormed(decoded)) {
            throw new FirepitException(HOST_FAULT, "the catalog holds a damaged encrypted value; restore a backup");
        }
        return new AesGcmCipher(key, random)
                .open(label, decoded)
                .orElseThrow(() -> keyFileError(
                        "doesn't open the catalog's encrypted data; put back the one that it was made with"));
    }

    /** Returns a cipher with a key derived for this label, for more values than one AES-GCM key can safely encrypt. */
    public AesGcmCipher cipherFor(String label) {
        return new AesGcmCipher(derive(label), random);
    }

    /** Derives 32 bytes from the master key and the label. */
    public byte[] derive(String label) {
        try {
            var mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            return mac.doFinal(label.getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has HMAC", e);
        }
    }

    byte[] randomBytes(int count) {
        var bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }

    private FirepitException keyFileError(String problem) {
        return new FirepitException(
                BAD_SETTING,
                "the master key %s %s, or name another with FIREPIT_MASTER_KEY_FILE".formatted(file, problem));
    }
}
