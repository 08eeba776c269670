package dev.firepit.base.rule;

/** The hosts that a rule applies to. */
public sealed interface HostPattern {
    /** Every name and address. */
    record Any() implements HostPattern {}

    record Name(String name) implements HostPattern {}

    /** The names below this one, at any depth, but not itself. */
    record Subdomains(String name) implements HostPattern {}

    record Range(int first, int length) implements HostPattern {
        static Range around(int address, int length) {
            return new Range(length == 0 ? 0 : address & (-1 << (32 - length)), length);
        }

        public static Range of(String first, int length) {
            return new Range(new HostName(first, true).bits(), length);
        }

        public boolean contains(int address) {
            return equals(around(address, length));
        }
    }

    /** Whether every host of the other pattern is one of this pattern's too. */
    default boolean covers(HostPattern other) {
        return switch (this) {
            case Any _ -> true;
            case Name _ -> equals(other);
            case Subdomains(String name) ->
                !(other instanceof Range) && other.text().endsWith("." + name);
            case Range range ->
                other instanceof Range(int first, int length) && length >= range.length() && range.contains(first);
        };
    }

    default String text() {
        return switch (this) {
            case Any _ -> "*";
            case Name(String name) -> name;
            case Subdomains(String name) -> "*." + name;
            case Range(int first, int length) -> HostName.of(first) + (length == 32 ? "" : "/" + length);
        };
    }
}
