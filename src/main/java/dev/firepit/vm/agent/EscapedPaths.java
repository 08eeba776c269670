package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.HexFormat;
import java.util.Optional;

/**
 * Names files whose paths aren't UTF-8. For clients, such a path is escaped: each stray byte, and each percent sign, is
 * written as {@code %XX}. On its way to the agent, a stray byte is a lone surrogate, as in Python's surrogateescape.
 */
public final class EscapedPaths {
    private static final int SURROGATE_BASE = 0xDC00;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private EscapedPaths() {}

    /** Returns empty if the bytes are UTF-8. */
    public static Optional<String> escape(byte[] path) {
        var decoder = UTF_8.newDecoder();
        var bytes = ByteBuffer.wrap(path);
        var piece = CharBuffer.allocate(path.length);
        var escaped = new StringBuilder();
        boolean hasStrayByte = false;
        while (bytes.hasRemaining()) {
            boolean stopped = decoder.decode(bytes, piece.clear(), true).isError();
            escaped.append(piece.flip().toString().replace("%", "%25"));
            if (stopped) {
                escaped.append('%').append(HEX.toHexDigits(bytes.get()));
                hasStrayByte = true;
            }
        }
        return hasStrayByte ? Optional.of(escaped.toString()) : Optional.empty();
    }

    /** Turns an escaped path into one that {@link GuestFiles} takes. */
    public static String unescape(String field, String escaped) {
        String[] pieces = escaped.split("%", -1);
        var path = new StringBuilder(pieces[0]);
        for (int i = 1; i < pieces.length; i++) {
            String piece = pieces[i];
            if (piece.length() < 2 || !piece.chars().limit(2).allMatch(HexFormat::isHexDigit)) {
                throw FirepitException.invalid(field, "has a % without two hexadecimal digits; write a % as %25");
            }
            int value = HexFormat.fromHexDigits(piece, 0, 2);
            path.append((char) (value < 0x80 ? value : SURROGATE_BASE + value)).append(piece, 2, piece.length());
        }
        return path.toString();
    }

    public static byte[] toBytes(String path) {
        if (path.chars().noneMatch(EscapedPaths::isStrayByte)) {
            return path.getBytes(UTF_8);
        }
        var bytes = new ByteArrayOutputStream();
        path.codePoints()
                .forEach(point -> bytes.writeBytes(
                        isStrayByte(point)
                                ? new byte[] {(byte) point}
                                : Character.toString(point).getBytes(UTF_8)));
        return bytes.toByteArray();
    }

    private static boolean isStrayByte(int point) {
        return point >= SURROGATE_BASE + 0x80 && point <= SURROGATE_BASE + 0xFF;
    }
}
