package dev.firepit.egress.secret;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.egress.AuthorityTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Setting;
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

/** Encrypts under the master key. A sealed value is a {@link AesGcmCipher}'s output in base64. */
@Singleton
public final class Vault {

    private static final int KEY_BYTES = 32;

    private final SecureRandom random = new SecureRandom();
    private final Path file;
    private final byte[] key;

    Vault(Settings settings, AuthorityTable authority) {
        Optional<Path> given =
                settings.optional(Setting.MASTER_KEY_FILE).map(_ -> settings.path(Setting.MASTER_KEY_FILE));
        file = given.orElse(DataFolder.of(settings).masterKey());
        if (!Files.exists(file)) {
            // The CA's key is the first thing to be sealed.
            if (authority.find().isPresent()) {
                throw refuse("is missing, and the catalog holds data that only it opens; put it back");
            }
            if (given.isPresent()) {
                throw refuse("is missing; make it with `head -c 32 /dev/urandom | base64`");
            }
            make();
        }
        key = read();
    }

    private void make() {
        try {
            String text = Base64.getEncoder().encodeToString(randomBytes(KEY_BYTES)) + "\n";
            HostFiles.writeAtomically(file, text.getBytes(UTF_8));
        } catch (IOException e) {
            throw FirepitException.couldNot("keep the master key in " + file, e);
        }
    }

    private byte[] read() {
        try {
            String text = new String(Files.readAllBytes(file), UTF_8).replaceAll("[\\s\\ufeff]", "");
            if (!text.matches("[A-Za-z0-9+/]{43}=?")) {
                throw refuse("doesn't hold 32 bytes in base64; correct it");
            }
            return Base64.getDecoder().decode(text.getBytes(ISO_8859_1));
        } catch (IOException e) {
            throw FirepitException.couldNot("read the master key", e);
        }
    }

    /** {@code label} names the value's place and use, so that it opens nowhere else. */
    public String seal(String label, byte[] plain) {
        return Base64.getEncoder().encodeToString(new AesGcmCipher(key, random).close(label, plain));
    }

    public byte[] open(String label, String sealed) {
        byte[] whole = Base64.getDecoder().decode(sealed);
        if (!AesGcmCipher.isWellFormed(whole)) {
            throw new FirepitException(HOST_FAULT, "the catalog holds a damaged encrypted value; restore a backup");
        }
        return new AesGcmCipher(key, random)
                .open(label, whole)
                .orElseThrow(() ->
                        refuse("doesn't open the catalog's encrypted data; put back the one that it was made with"));
    }

    /** One with a key of its own, for more values than one key should seal. */
    public AesGcmCipher sealFor(String label) {
        return new AesGcmCipher(derive(label), random);
    }

    /** A value that only the master key gives for this label. */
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

    private FirepitException refuse(String problem) {
        return new FirepitException(
                BAD_SETTING,
                "the master key %s %s, or name another with %s"
                        .formatted(file, problem, Setting.MASTER_KEY_FILE.variable()));
    }
}
