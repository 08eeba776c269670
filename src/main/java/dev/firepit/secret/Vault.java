package dev.firepit.secret;

import static dev.firepit.error.ErrorCode.BAD_SETTING;
import static dev.firepit.error.ErrorCode.HOST_FAULT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.catalog.AuthorityTable;
import dev.firepit.error.FirepitException;
import dev.firepit.host.DataFolder;
import dev.firepit.host.HostFiles;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Encrypts under the master key. A sealed value is base64 of a format byte, a nonce, and AES-256-GCM's output. */
@Singleton
final class Vault {
    private static final byte FORMAT = 1;
    private static final int KEY_BYTES = 32;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;

    private final SecureRandom random = new SecureRandom();
    private final Path file;
    private final SecretKeySpec key;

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

    private SecretKeySpec read() {
        try {
            String text = new String(Files.readAllBytes(file), UTF_8).replaceAll("[\\s\\ufeff]", "");
            if (!text.matches("[A-Za-z0-9+/]{43}=?")) {
                throw refuse("doesn't hold 32 bytes in base64; correct it");
            }
            return new SecretKeySpec(Base64.getDecoder().decode(text.getBytes(ISO_8859_1)), "AES");
        } catch (IOException e) {
            throw FirepitException.couldNot("read the master key", e);
        }
    }

    /** {@code label} names the value's place and use, so that it opens nowhere else. */
    String seal(String label, byte[] plain) {
        try {
            byte[] nonce = randomBytes(NONCE_BYTES);
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, nonce, label).doFinal(plain);
            var whole = ByteBuffer.allocate(1 + NONCE_BYTES + sealed.length);
            return Base64.getEncoder()
                    .encodeToString(whole.put(FORMAT).put(nonce).put(sealed).array());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has AES-GCM", e);
        }
    }

    byte[] open(String label, String sealed) {
        byte[] whole = Base64.getDecoder().decode(sealed);
        if (whole.length <= 1 + NONCE_BYTES || whole[0] != FORMAT) {
            throw new FirepitException(HOST_FAULT, "the catalog holds a damaged encrypted value; restore a backup");
        }
        try {
            var nonce = new byte[NONCE_BYTES];
            ByteBuffer.wrap(whole).get(1, nonce);
            return cipher(Cipher.DECRYPT_MODE, nonce, label)
                    .doFinal(whole, 1 + NONCE_BYTES, whole.length - 1 - NONCE_BYTES);
        } catch (GeneralSecurityException e) {
            throw refuse("doesn't open the catalog's encrypted data; put back the one that it was made with");
        }
    }

    /** A value that only the master key gives for this label. */
    byte[] derive(String label) {
        try {
            var mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key.getEncoded(), mac.getAlgorithm()));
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

    private Cipher cipher(int mode, byte[] nonce, String label) throws GeneralSecurityException {
        var cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, nonce), random);
        cipher.updateAAD(label.getBytes(UTF_8));
        return cipher;
    }

    private FirepitException refuse(String problem) {
        return new FirepitException(
                BAD_SETTING,
                "the master key %s %s, or name another with %s"
                        .formatted(file, problem, Setting.MASTER_KEY_FILE.variable()));
    }
}
