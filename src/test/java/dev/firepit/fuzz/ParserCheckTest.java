package dev.firepit.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

class ParserCheckTest {
    /** Believes its first byte, as a count of MiB to set aside. */
    private static final class Credulous implements FuzzTarget {
        @Override
        public Sample sample(SeededRandom dice) {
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
        public List<String> words() {
            return List.of();
        }
    }

    @Test
    void aReadingAndARefusalBothPass() {
        assertThat(ParserCheck.withstand(new Credulous(), new byte[] {1})).isPresent();
        assertThat(ParserCheck.withstand(new Credulous(), new byte[0])).isEmpty();
    }

    @Test
    void allocationOutOfProportionFails() {
        assertThatThrownBy(() -> ParserCheck.withstand(new Credulous(), new byte[] {3}))
                .hasMessageContaining("1 bytes of input allocated");
    }

    @Test
    void anyOtherExceptionFails() {
        assertThatThrownBy(() -> ParserCheck.withstand(new Credulous(), new byte[] {-1}))
                .isInstanceOf(NegativeArraySizeException.class);
    }
}
