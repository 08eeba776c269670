package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Masking secrets and finding the ends of gRPC messages, wherever a stream is split. */
class SecretMaskTest {
    private static String masked(List<String> encodings, String... parts) {
        var mask = new SecretMask(encodings);
        var out = new StringBuilder();
        for (int i = 0; i < parts.length; i++) {
            out.append(new String(mask.apply(parts[i].getBytes(ISO_8859_1), i == parts.length - 1), ISO_8859_1));
        }
        return out.toString();
    }

    @Test
    void overlappingSecretsAreMaskedWhereverTheStreamIsCut() {
        String text = "x abababab cd\n\377 ababab";
        for (int first = 0; first <= text.length(); first++) {
            for (int second = first; second <= text.length(); second++) {
                assertThat(masked(
                                List.of("ababab", "ab cd"),
                                text.substring(0, first),
                                text.substring(first, second),
                                text.substring(second)))
                        .isEqualTo("x ***********\n\377 ******");
            }
        }
    }

    @Test
    void theHeldTailRevealsNothingOfTheSecretAndANewlineReleasesIt() {
        Function<String, Integer> passed =
                part -> new SecretMask(List.of("password")).apply(part.getBytes(ISO_8859_1), false).length;
        assertThat(passed.apply("a guess: pass")).isEqualTo(passed.apply("a guess: mass"));
        assertThat(passed.apply("data: pass\n\n")).isEqualTo(12);
    }

    @Test
    void theEndOfAGrpcMessageIsFoundWhereverTheStreamIsCut() {
        byte[] stream = "\0\0\0\0\3abc\0\0\0\0\0\0\0\0\0\1d".getBytes(ISO_8859_1);
        for (int cut = 1; cut < stream.length; cut++) {
            var messages = new GrpcMessages();
            assertThat(messages.advance(Arrays.copyOf(stream, cut))).isEqualTo(cut == 8 || cut == 13);
            assertThat(messages.advance(Arrays.copyOfRange(stream, cut, stream.length)))
                    .isTrue();
        }
    }
}
