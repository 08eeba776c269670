package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;
import java.util.List;

/** Overwrites secrets in a stream with as many asterisks, wherever the stream is cut. */
final class SecretMask {
    private final List<String> spellings;
    private final int longest;
    private String held = "";
    private byte[] heldMasked = new byte[0];

    SecretMask(List<String> spellings) {
        this.spellings = spellings;
        longest = spellings.stream().mapToInt(String::length).max().orElse(0);
    }

    String apply(String whole) {
        return new String(new SecretMask(spellings).apply(whole.getBytes(ISO_8859_1), true), ISO_8859_1);
    }

    /**
     * Returns what can be passed on by now. A tail that a secret could go on from is held back, judged only by its
     * being printable: holding just a real prefix would let a guest read the secret off the delays.
     */
    byte[] apply(byte[] part, boolean last) {
        String text = held + new String(part, ISO_8859_1);
        byte[] masked = Arrays.copyOf(heldMasked, text.length());
        System.arraycopy(part, 0, masked, held.length(), part.length);
        for (String spelling : spellings) {
            for (int at = text.indexOf(spelling); at >= 0; at = text.indexOf(spelling, at + 1)) {
                Arrays.fill(masked, at, at + spelling.length(), (byte) '*');
            }
        }
        int safe = text.length();
        while (!last && safe > 0 && text.length() - safe < longest - 1 && isPrintable(text.charAt(safe - 1))) {
            safe--;
        }
        held = text.substring(safe);
        heldMasked = Arrays.copyOfRange(masked, safe, masked.length);
        return Arrays.copyOf(masked, safe);
    }

    private static boolean isPrintable(char character) {
        return character >= ' ' && character <= '~';
    }
}
