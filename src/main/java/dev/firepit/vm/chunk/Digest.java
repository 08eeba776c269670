package dev.firepit.vm.chunk;

import dev.firepit.base.host.HostFiles;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** A SHA-256 digest, held as four numbers so that it has value equality. */
public record Digest(long first, long second, long third, long fourth) {
    public static final int BYTES = 32;

    /** Stands for a chunk of zeros, which is never stored. */
    public static final Digest HOLE = new Digest(0, 0, 0, 0);

    private static final Pattern HEX = Pattern.compile("[0-9a-f]{64}");

    public static Digest of(byte[] content) {
        return read(ByteBuffer.wrap(HostFiles.newSha256().digest(content)));
    }

    public static boolean isWellFormed(String hex) {
        return HEX.matcher(hex).matches();
    }

    public static Digest parse(String hex) {
        return read(ByteBuffer.wrap(HexFormat.of().parseHex(hex)));
    }

    public static Digest read(ByteBuffer from) {
        return new Digest(from.getLong(), from.getLong(), from.getLong(), from.getLong());
    }

    public byte[] bytes() {
        return ByteBuffer.allocate(BYTES)
                .putLong(first)
                .putLong(second)
                .putLong(third)
                .putLong(fourth)
                .array();
    }

    public String hex() {
        return HexFormat.of().formatHex(bytes());
    }
}
