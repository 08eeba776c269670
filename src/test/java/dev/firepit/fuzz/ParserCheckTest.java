package dev.firepit.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Checks that {@link ParserCheck} catches the faults that it is meant to catch. */
class ParserCheckTest {
    /** Trusts its first byte as the number of MiB to allocate. */
    private static final class UncheckedLengthParser implements FuzzTarget {
        @Override
        public Sample sample(SeededRandom random) {
            return new Sample(new byte[] {0}, List.of(0));
        }

        @Override
        public List<?> read(InputStream in) throws IOException {
            int first = in.read();
            if (first < 0) {
                throw FirepitException.invalid("input", "is empty");
            }
            return List.of(new byte[(byte) first << 20]);
        }

        @Override
        public List<String> dictionary() {
            return List.of();
        }
    }

    @Test
    void acceptedAndRefusedInputBothPass() {
        assertThat(ParserCheck.assertHandles(new UncheckedLengthParser(), new byte[] {1}))
                .isPresent();
        assertThat(ParserCheck.assertHandles(new UncheckedLengthParser(), new byte[0]))
                .isEmpty();
    }

    @Test
    void allocationOutOfProportionFails() {
        assertThatThrownBy(() -> ParserCheck.assertHandles(new UncheckedLengthParser(), new byte[] {3}))
                .hasMessageContaining("1 bytes of input allocated");
    }

    @Test
    void anyOtherExceptionFails() {
        assertThatThrownBy(() -> ParserCheck.assertHandles(new UncheckedLengthParser(), new byte[] {-1}))
                .isInstanceOf(NegativeArraySizeException.class);
    }
}
