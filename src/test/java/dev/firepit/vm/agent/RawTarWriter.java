package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes a tar record by record, so that it can hold what the library's writer wouldn't. */
final class RawTarWriter {
    private static final int RECORD = 512;

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    RawTarWriter add(byte type, String name, byte[] content) {
        var entry = new TarArchiveEntry(name, type);
        entry.setSize(content.length);
        entry.setModTime(0);
        entry.setUserName("");
        byte[] header = new byte[RECORD];
        entry.writeEntryHeader(header);
        bytes.writeBytes(header);
        bytes.writeBytes(content);
        bytes.writeBytes(new byte[Math.floorMod(-content.length, RECORD)]);
        return this;
    }

    RawTarWriter file(String name, byte[] content) {
        return add(TarConstants.LF_NORMAL, name, content);
    }

    /** Each of the pairs is {@code NAME=VALUE}. */
    RawTarWriter extended(String... pairs) {
        return add(TarConstants.LF_PAX_EXTENDED_HEADER_LC, "x", records(pairs));
    }

    RawTarWriter global(String... pairs) {
        return add(TarConstants.LF_PAX_GLOBAL_EXTENDED_HEADER, "g", records(pairs));
    }

    /** With only the first record of the end mark, which is all that a reader needs. */
    byte[] end() {
        bytes.writeBytes(new byte[RECORD]);
        return bytes.toByteArray();
    }

    private static byte[] records(String... pairs) {
        var text = new StringBuilder();
        for (String pair : pairs) {
            // The length counts its own digits.
            int rest = pair.getBytes(UTF_8).length + 2;
            int length = rest + digits(rest + digits(rest));
            text.append(length).append(' ').append(pair).append('\n');
        }
        return text.toString().getBytes(UTF_8);
    }

    private static int digits(int number) {
        return Integer.toString(number).length();
    }
}
