package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Builds the attributes of a netlink message. Each has a length, a type, and a value that is padded to four bytes. */
public final class NetlinkAttributes {
    private static final int HEADER_BYTES = 4;
    private static final int NLA_F_NESTED = 0x8000;

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    /** Returns a zeroed buffer for one of the kernel's structs, which are in the host's byte order. */
    public static ByteBuffer struct(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
    }

    public NetlinkAttributes add(int type, byte[] value) {
        int length = HEADER_BYTES + value.length;
        bytes.writeBytes(struct(Math.ceilDiv(length, 4) * 4)
                .putShort((short) length)
                .putShort((short) type)
                .put(value)
                .array());
        return this;
    }

    public NetlinkAttributes add(int type, String value) {
        return add(type, (value + "\0").getBytes(US_ASCII));
    }

    public NetlinkAttributes add(int type, NetlinkAttributes nested) {
        return add(type | NLA_F_NESTED, nested.toBytes());
    }

    /** Adds 32 bits in network byte order, which is how nftables takes its numbers. */
    public NetlinkAttributes addBigEndian(int type, int value) {
        return add(type, ByteBuffer.allocate(Integer.BYTES).putInt(value).array());
    }

    byte[] toBytes() {
        return bytes.toByteArray();
    }
}
