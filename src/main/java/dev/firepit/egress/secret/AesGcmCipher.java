package dev.firepit.egress.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Encrypts under one key. What is sealed is a format byte, a nonce, and AES-256-GCM's output. */
public final class AesGcmCipher {
    private static final byte FORMAT = 1;
    private static final int NONCE_BYTES = 12;
    private static final int HEAD_BYTES = 1 + NONCE_BYTES;
    private static final int TAG_BITS = 128;

    private final SecretKeySpec key;
    private final SecureRandom random;

    AesGcmCipher(byte[] key, SecureRandom random) {
        this.key = new SecretKeySpec(key, "AES");
        this.random = random;
    }

    /** {@code label} names the value's place and use, so that it opens nowhere else. */
    public byte[] close(String label, byte[] plain) {
        var head = new byte[HEAD_BYTES];
        random.nextBytes(head);
        head[0] = FORMAT;
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, head, label).doFinal(plain);
            return ByteBuffer.allocate(HEAD_BYTES + sealed.length)
                    .put(head)
                    .put(sealed)
                    .array();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has AES-GCM", e);
        }
    }

    static boolean isWellFormed(byte[] sealed) {
        return sealed.length >= HEAD_BYTES + TAG_BITS / Byte.SIZE && sealed[0] == FORMAT;
    }

    /** Empty if it was changed, or sealed under another key or label. */
    public Optional<byte[]> open(String label, byte[] sealed) {
        if (!isWellFormed(sealed)) {
            return Optional.empty();
        }
        try {
            return Optional.of(
                    cipher(Cipher.DECRYPT_MODE, sealed, label).doFinal(sealed, HEAD_BYTES, sealed.length - HEAD_BYTES));
        } catch (GeneralSecurityException e) {
            return Optional.empty();
        }
    }

    private Cipher cipher(int mode, byte[] head, String label) throws GeneralSecurityException {
        var cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, head, 1, NONCE_BYTES), random);
        cipher.updateAAD(label.getBytes(UTF_8));
        return cipher;
    }
}
