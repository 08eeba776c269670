package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** One entry's name in a folder, as bytes in any encoding. It can't lead to any other folder. */
public final class FileName implements Comparable<FileName> {
    public static final int MAX_BYTES = 255;

    final byte[] raw;

    private FileName(byte[] raw) {
        this.raw = raw;
    }

    /** Refuses {@code .}, {@code ..}, and a name that is empty, is too long, or holds a slash or a NUL. */
    public static FileName of(byte[] bytes) throws ErrnoException {
        if (bytes.length > MAX_BYTES) {
            throw new ErrnoException(ErrnoException.ENAMETOOLONG);
        }
        for (byte each : bytes) {
            if (each == '/' || each == 0) {
                throw new ErrnoException(ErrnoException.EINVAL);
            }
        }
        if (bytes.length == 0 || isDots(bytes)) {
            throw new ErrnoException(ErrnoException.EINVAL);
        }
        return new FileName(bytes.clone());
    }

    public static FileName of(String text) throws ErrnoException {
        return of(text.getBytes(UTF_8));
    }

    static boolean isDots(byte[] bytes) {
        return (bytes.length == 1 || bytes.length == 2) && bytes[0] == '.' && bytes[bytes.length - 1] == '.';
    }

    public byte[] bytes() {
        return raw.clone();
    }

    @Override
    public int compareTo(FileName other) {
        return Arrays.compareUnsigned(raw, other.raw);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof FileName name && Arrays.equals(raw, name.raw);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(raw);
    }

    /** Bytes that aren't UTF-8 become replacement characters. */
    @Override
    public String toString() {
        return new String(raw, UTF_8);
    }
}
