package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;
import java.util.List;

/** Overwrites each secret in a stream with the same number of asterisks, even if it is split across parts. */
final class SecretMask {
    private final List<String> encodings;
    private final int maxLength;
    private String tail = "";
    private byte[] maskedTail = new byte[0];

    SecretMask(List<String> encodings) {
        this.encodings = encodings;
        maxLength = encodings.stream().mapToInt(String::length).max().orElse(0);
    }

    String apply(String whole) {
        return new String(new SecretMask(encodings).apply(whole.getBytes(ISO_8859_1), true), ISO_8859_1);
    }

    /**
     * Masks the next part, and returns the bytes that are safe to send. It holds back a tail that could be the start of
     * a secret. Any printable tail counts, because holding back only real prefixes would let a guest guess the secret
     * from the delays.
     */
    byte[] apply(byte[] part, boolean last) {
        String text = tail + new String(part, ISO_8859_1);
        byte[] masked = Arrays.copyOf(maskedTail, text.length());
        System.arraycopy(part, 0, masked, tail.length(), part.length);
        for (String encoding : encodings) {
            for (int at = text.indexOf(encoding); at >= 0; at = text.indexOf(encoding, at + 1)) {
                Arrays.fill(masked, at, at + encoding.length(), (byte) '*');
            }
        }
        int safeLength = text.length();
        while (!last
                && safeLength > 0
                && text.length() - safeLength < maxLength - 1
                && isPrintable(text.charAt(safeLength - 1))) {
            safeLength--;
        }
        tail = text.substring(safeLength);
        maskedTail = Arrays.copyOfRange(masked, safeLength, masked.length);
        return Arrays.copyOf(masked, safeLength);
    }

    private static boolean isPrintable(char character) {
        return character >= ' ' && character <= '~';
    }
}
