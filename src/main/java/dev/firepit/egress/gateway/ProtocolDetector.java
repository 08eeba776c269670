package dev.firepit.egress.gateway;

import io.netty.buffer.ByteBuf;

/**
 * Detects a client's protocol from its first bytes. In doubt it chooses TLS or HTTP, because those could name another
 * site at the same address and must not pass unchecked. Their real decoders then reject what is neither.
 */
final class ProtocolDetector {
    enum Protocol {
        UNSURE,
        TLS,
        HTTP_1,
        HTTP_2,
        OTHER
    }

    private static final int MAX_METHOD_LENGTH = 64;
    private static final int MAX_LINE_LENGTH = 16 * 1024;
    private static final String HTTP_2_PREFACE_START = "PRI * HTTP/";
    private static final String VERSION = "HTTP/";

    private final StringBuilder line = new StringBuilder();
    private int bytesSeen;
    private boolean pastMethod;

    /** Examines the next bytes of the stream without consuming them. Returns {@code UNSURE} if it needs more. */
    Protocol read(ByteBuf bytes) {
        for (int i = bytes.readerIndex(); i < bytes.writerIndex(); i++) {
            Protocol protocol = read((char) bytes.getUnsignedByte(i));
            if (protocol != Protocol.UNSURE) {
                return protocol;
            }
        }
        return Protocol.UNSURE;
    }

    private Protocol read(char next) {
        bytesSeen++;
        if (bytesSeen == 2 && !line.isEmpty() && isTlsRecordType(line.charAt(0))) {
            return next == 3 ? Protocol.TLS : Protocol.OTHER;
        }
        boolean blank = next == ' ' || (next >= '\t' && next <= '\r');
        if (bytesSeen > MAX_LINE_LENGTH) {
            return Protocol.HTTP_1;
        } else if (line.isEmpty() && blank) {
            return Protocol.UNSURE;
        }
        line.append(Character.toUpperCase(next));
        pastMethod |= blank;
        if (bytesSeen == 1 && isTlsRecordType(next)) {
            return Protocol.UNSURE;
        } else if (next == '\n'
                || (next < ' ' && !blank)
                || (!pastMethod && (next > '~' || line.length() > MAX_METHOD_LENGTH))) {
            return Protocol.OTHER;
        } else if (pastMethod && next == '/' && line.indexOf(VERSION, line.length() - VERSION.length()) > 0) {
            return HTTP_2_PREFACE_START.contentEquals(line) ? Protocol.HTTP_2 : Protocol.HTTP_1;
        }
        return Protocol.UNSURE;
    }

    /** Some servers accept an alert before the ClientHello, so every type of TLS record counts. */
    private static boolean isTlsRecordType(char first) {
        return first >= 20 && first <= 24;
    }
}
