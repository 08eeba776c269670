package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.host.FileName;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.io.IOException;

/** Reads a guest's request in XDR (RFC 4506). Whatever is cut short or too long gives {@code BADXDR}. */
final class XdrReader {
    private static final int MAX_OPAQUE_BYTES = 4096;
    private static final int MAX_BITMAP_WORDS = 8;

    private final ByteBuf bytes;

    XdrReader(ByteBuf bytes) {
        this.bytes = bytes;
    }

    int int32() throws NfsException {
        return require(Integer.BYTES).readInt();
    }

    long int64() throws NfsException {
        return require(Long.BYTES).readLong();
    }

    boolean flag() throws NfsException {
        return int32() != 0;
    }

    /** Reads the length of an array or a string. */
    int count(int max) throws NfsException {
        int count = int32();
        if (count < 0 || count > max) {
            throw NfsStatus.BADXDR.error();
        }
        return count;
    }

    /** Reads a size or an offset, which Linux can't take above the largest signed number. */
    long offset() throws NfsException {
        long offset = int64();
        if (offset < 0) {
            throw NfsStatus.FBIG.error();
        }
        return offset;
    }

    void skip(int length) throws NfsException {
        require(length).skipBytes(length);
    }

    /** Reads a string of bytes without copying it. */
    ByteBuf slice(int max) throws NfsException {
        int length = count(max);
        ByteBuf slice = require(length).readSlice(length);
        skip(-length & 3);
        return slice;
    }

    byte[] opaque() throws NfsException {
        return ByteBufUtil.getBytes(slice(MAX_OPAQUE_BYTES));
    }

    /** Reads a string with one character for each byte. */
    String text() throws NfsException {
        return new String(opaque(), ISO_8859_1);
    }

    FileName name() throws IOException {
        return FileName.of(opaque());
    }

    /** Reads a set of attributes. None above the first 64 is supported, so those are left out. */
    long bitmap() throws NfsException {
        long bits = 0;
        int words = count(MAX_BITMAP_WORDS);
        for (int word = 0; word < words; word++) {
            long value = Integer.toUnsignedLong(int32());
            bits |= word < 2 ? value << (Integer.SIZE * word) : 0;
        }
        return bits;
    }

    private ByteBuf require(int length) throws NfsException {
        if (bytes.readableBytes() < length) {
            throw NfsStatus.BADXDR.error();
        }
        return bytes;
    }
}
