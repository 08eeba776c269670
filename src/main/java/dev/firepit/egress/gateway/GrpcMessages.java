package dev.firepit.egress.gateway;

/** Follows the lengths in a stream of gRPC messages, each of which starts with a flag byte and four of length. */
final class GrpcMessages {
    private static final int PREFIX = 5;

    private int prefixRead;
    private long length;
    private long left;

    /** Takes the next bytes, and tells whether a message ends exactly with them. */
    boolean endWith(byte[] bytes) {
        int at = 0;
        while (at < bytes.length) {
            if (left > 0) {
                int skipped = (int) Math.min(left, bytes.length - (long) at);
                left -= skipped;
                at += skipped;
            } else {
                length = prefixRead == 0 ? 0 : length << 8 | Byte.toUnsignedInt(bytes[at]);
                at++;
                prefixRead = (prefixRead + 1) % PREFIX;
                left = prefixRead == 0 ? length : 0;
            }
        }
        return left == 0 && prefixRead == 0;
    }
}
