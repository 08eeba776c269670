package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts and authenticates values under one key. A sealed value is a format byte, a nonce, and AES-256-GCM's output.
 */
public final class AesGcmCipher {
    private static final byte FORMAT = 1;
    private static final int NONCE_BYTES = 12;
    private static final int HEADER_BYTES = 1 + NONCE_BYTES;
    private static final int TAG_BITS = 128;

    private final SecretKeySpec key;
    private final SecureRandom random;

    AesGcmCipher(byte[] key, SecureRandom random) {
        this.key = new SecretKeySpec(key, "AES");
        this.random = random;
    }

    /**
     * Encrypts a value. {@code label} is authenticated with it and names its purpose, so that it can't be used for
     * another.
     */
    public byte[] seal(String label, byte[] plain) {
        var header = new byte[HEADER_BYTES];
        random.nextBytes(header);
        header[0] = FORMAT;
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, header, label).doFinal(plain);
            return ByteBuffer.allocate(HEADER_BYTES + sealed.length)
                    .put(header)
                    .put(sealed)
                    .array();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has AES-GCM", e);
        }
    }

    static boolean isWellFormed(byte[] sealed) {
        return sealed.length >= HEADER_BYTES + TAG_BITS / Byte.SIZE && sealed[0] == FORMAT;
    }

    /** Decrypts a value. Returns empty if it was altered, or sealed under another key or label. */
    public Optional<byte[]> open(String label, byte[] sealed) {
        if (!isWellFormed(sealed)) {
            return Optional.empty();
        }
        try {
            return Optional.of(cipher(Cipher.DECRYPT_MODE, sealed, label)
                    .doFinal(sealed, HEADER_BYTES, sealed.length - HEADER_BYTES));
        } catch (GeneralSecurityException e) {
            return Optional.empty();
        }
    }

    private Cipher cipher(int mode, byte[] header, String label) throws GeneralSecurityException {
        var cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, header, 1, NONCE_BYTES), random);
        cipher.updateAAD(label.getBytes(UTF_8));
        return cipher;
    }
}
