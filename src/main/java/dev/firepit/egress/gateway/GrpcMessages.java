package dev.firepit.egress.gateway;

/** Tracks message boundaries in a gRPC stream. Each message starts with a flag byte and a four-byte length. */
final class GrpcMessages {
    private static final int PREFIX_BYTES = 5;

    private int prefixRead;
    private long length;
    private long remaining;

    /** Consumes the next bytes of the stream, and returns whether they end on a message boundary. */
    boolean advance(byte[] bytes) {
        int offset = 0;
        while (offset < bytes.length) {
            if (remaining > 0) {
                int skipped = (int) Math.min(remaining, bytes.length - (long) offset);
                remaining -= skipped;
                offset += skipped;
            } else {
                length = prefixRead == 0 ? 0 : length << 8 | Byte.toUnsignedInt(bytes[offset]);
                offset++;
                prefixRead = (prefixRead + 1) % PREFIX_BYTES;
                remaining = prefixRead == 0 ? length : 0;
            }
        }
        return remaining == 0 && prefixRead == 0;
    }
}
