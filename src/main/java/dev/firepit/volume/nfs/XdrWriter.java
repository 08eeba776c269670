package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.time.Instant;

/** Writes a reply in XDR (RFC 4506). */
final class XdrWriter {
    private final ByteBuf bytes;

    XdrWriter(ByteBuf bytes) {
        this.bytes = bytes;
    }

    XdrWriter int32(int value) {
        bytes.writeInt(value);
        return this;
    }

    XdrWriter int64(long value) {
        bytes.writeLong(value);
        return this;
    }

    XdrWriter flag(boolean value) {
        return int32(value ? 1 : 0);
    }

    XdrWriter opaque(byte[] value) {
        bytes.writeInt(value.length).writeBytes(value).writeZero(-value.length & 3);
        return this;
    }

    XdrWriter text(String value) {
        return opaque(value.getBytes(ISO_8859_1));
    }

    XdrWriter bitmap(long bits) {
        return int32(2).int32((int) bits).int32((int) (bits >>> Integer.SIZE));
    }

    XdrWriter time(Instant time) {
        return int64(time.getEpochSecond()).int32(time.getNano());
    }

    /** Writes a string that holds up to {@code max} bytes of a file, and returns how many that was. */
    int contents(ConfinedFile file, long offset, int max) throws ErrnoException {
        int lengthAt = reserve();
        int length = file.read(bytes.ensureWritable(max).nioBuffer(position(), max), offset);
        bytes.setInt(lengthAt, length).writerIndex(position() + length).writeZero(-length & 3);
        return length;
    }

    /** Leaves room for a number that {@link #fill} writes once it is known, and returns its position. */
    int reserve() {
        int32(0);
        return position() - Integer.BYTES;
    }

    void fill(int position, int value) {
        bytes.setInt(position, value);
    }

    int position() {
        return bytes.writerIndex();
    }

    /** Takes back all that was written from this position on. */
    void rewind(int position) {
        bytes.writerIndex(position);
    }

    byte[] copyFrom(int position) {
        return ByteBufUtil.getBytes(bytes, position, position() - position);
    }

    void raw(byte[] encoded) {
        bytes.writeBytes(encoded);
    }
}
