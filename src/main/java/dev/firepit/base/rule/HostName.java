package dev.firepit.base.rule;

import java.net.InetAddress;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** A DNS name or an IPv4 address, in its canonical form. */
public record HostName(String text, boolean isAddress) {
    private static final int MAX_NAME_LENGTH = 253;
    private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final Pattern ADDRESS = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");

    /** Some resolvers read a name that ends in a number, such as {@code 0x7f.1}, as an address. */
    private static final Pattern NAME =
            Pattern.compile("([a-z0-9_-]{1,63}\\.)*(?!(\\d+|0x[0-9a-f]*)$)[a-z0-9_-]{1,63}", Pattern.CASE_INSENSITIVE);

    /** Takes ASCII in either case, with or without a final dot. */
    public static Optional<HostName> parse(String spelling) {
        String text = spelling.endsWith(".") ? spelling.substring(0, spelling.length() - 1) : spelling;
        if (ADDRESS.matcher(text).matches()) {
            return Optional.of(new HostName(text, true));
        }
        return text.length() <= MAX_NAME_LENGTH && NAME.matcher(text).matches()
                ? Optional.of(new HostName(text.toLowerCase(Locale.ROOT), false))
                : Optional.empty();
    }

    public static HostName of(InetAddress address) {
        return new HostName(address.getHostAddress(), true);
    }

    public static HostName of(int bits) {
        return new HostName(
                (bits >>> 24) + "." + (bits >> 16 & 255) + "." + (bits >> 8 & 255) + "." + (bits & 255), true);
    }

    public InetAddress address() {
        return InetAddress.ofLiteral(text);
    }

    public int bits() {
        int bits = 0;
        int octet = 0;
        for (int i = 0; i < text.length(); i++) {
            boolean dot = text.charAt(i) == '.';
            bits = dot ? bits << 8 | octet : bits;
            octet = dot ? 0 : octet * 10 + text.charAt(i) - '0';
        }
        return bits << 8 | octet;
    }

    @Override
    public String toString() {
        return text;
    }
}
