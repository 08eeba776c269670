package dev.firepit.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.TypeConversionException;

/** An option's value: a positive number, or none, written as {@code 0} or {@code never}. */
record Amount(@Nullable Integer value) {
    static Amount parse(String text) {
        if (text.matches("never|0+")) {
            return new Amount(null);
        }
        if (!text.matches("\\d{1,9}")) {
            throw new TypeConversionException(
                    "'%s' is neither a whole number of up to 9 digits nor never".formatted(text));
        }
        return new Amount(Integer.valueOf(text));
    }
}
