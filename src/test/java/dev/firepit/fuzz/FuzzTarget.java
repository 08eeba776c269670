package dev.firepit.fuzz;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** A parser under test, and a maker of good input for it. */
public interface FuzzTarget {
    /** Good input, and what {@link #read} must make of it. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Sample(byte[] bytes, List<?> meaning) {}

    /** A format that is read as it arrives, and that shows whether it is whole. */
    interface Framed extends FuzzTarget {
        /** Whether good input is still whole when cut to this length. */
        default boolean mayEndAt(byte[] whole, int length) {
            return false;
        }
    }

    Sample sample(SeededRandom dice) throws IOException;

    /** Uses the parser as the product does, and asserts whatever must hold of any input that it accepts. */
    List<?> read(InputStream in) throws IOException;

    /** Pieces of the format, which random bytes would seldom hit on. */
    List<String> words();
}
