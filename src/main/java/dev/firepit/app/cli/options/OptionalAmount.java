package dev.firepit.app.cli.options;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.TypeConversionException;

/** An option's value: a positive number, or none, written as {@code 0} or {@code never}. */
public record OptionalAmount(@Nullable Integer value) {
    public static OptionalAmount parse(String text) {
        if (text.matches("never|0+")) {
            return new OptionalAmount(null);
        }
        if (!text.matches("\\d{1,9}")) {
            throw new TypeConversionException(
                    "'%s' is neither a whole number of up to 9 digits nor never".formatted(text));
        }
        return new OptionalAmount(Integer.valueOf(text));
    }
}
