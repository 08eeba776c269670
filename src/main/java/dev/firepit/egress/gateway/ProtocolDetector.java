package dev.firepit.egress.gateway;

import io.netty.buffer.ByteBuf;

/**
 * Tells from a client's first bytes which protocol it speaks. In doubt it leans to TLS and HTTP, since those could
 * name another site at the same address, and their real decoders refuse what is neither.
 */
final class ProtocolDetector {
    enum Protocol {
        UNSURE,
        TLS,
        HTTP_1,
        HTTP_2,
        OTHER
    }

    private static final int LONGEST_METHOD = 64;
    private static final int LONGEST_LINE = 16 * 1024;
    private static final String HTTP_2_START = "PRI * HTTP/";
    private static final String VERSION = "HTTP/";

    private final StringBuilder line = new StringBuilder();
    private int seen;
    private boolean pastMethod;

    /** Reads on from where the last bytes ended, and leaves these unconsumed. */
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
        seen++;
        if (seen == 2 && !line.isEmpty() && isRecordType(line.charAt(0))) {
            return next == 3 ? Protocol.TLS : Protocol.OTHER;
        }
        boolean blank = next == ' ' || (next >= '\t' && next <= '\r');
        if (seen > LONGEST_LINE) {
            return Protocol.HTTP_1;
        } else if (line.isEmpty() && blank) {
            return Protocol.UNSURE;
        }
        line.append(Character.toUpperCase(next));
        pastMethod |= blank;
        if (seen == 1 && isRecordType(next)) {
            return Protocol.UNSURE;
        } else if (next == '\n'
                || (next < ' ' && !blank)
                || (!pastMethod && (next > '~' || line.length() > LONGEST_METHOD))) {
            return Protocol.OTHER;
        } else if (pastMethod && next == '/' && line.indexOf(VERSION, line.length() - VERSION.length()) > 0) {
            return HTTP_2_START.contentEquals(line) ? Protocol.HTTP_2 : Protocol.HTTP_1;
        }
        return Protocol.UNSURE;
    }

    /** Servers put up with an alert before the hello, so every type of TLS record counts. */
    private static boolean isRecordType(char first) {
        return first >= 20 && first <= 24;
    }
}
