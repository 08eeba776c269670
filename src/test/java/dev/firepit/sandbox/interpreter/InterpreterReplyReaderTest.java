package dev.firepit.sandbox.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests reading the interpreter's replies, including malformed and oversized ones. */
class InterpreterReplyReaderTest {
    private static InterpreterReplyReader of(String text, int bytesAtOnce) {
        var bytes = new ByteArrayInputStream(text.getBytes(UTF_8));
        return new InterpreterReplyReader(into -> bytes.read(into, 0, bytesAtOnce));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 4096})
    void linesComeWholeHoweverTheyAreCut(int bytesAtOnce) {
        InterpreterReplyReader replies = of("""
                {"kind": "output", "stream": "stderr", "text": "€"}
                {"kind": "result", "main": true, "formats": {"text/plain": "1"}, "novelty": 1}
                {"kind": "done"}
                """, bytesAtOnce);

        assertThat(replies.nextEvent()).contains(new CellEvent.Output(true, "€"));
        assertThat(replies.nextEvent()).contains(new CellEvent.Result(true, Map.of("text/plain", "1")));
        assertThat(replies.nextEvent()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "\n",
                "[]\n",
                "{\n",
                "{\"kind\": \"done\"}",
                "{\"kind\": \"novelty\"}\n",
                "{\"kind\": \"output\"}\n",
                "{\"kind\": \"result\", \"formats\": {\"a\": {}}}\n"
            })
    void aMalformedReplyIsTheGuestsFault(String reply) {
        assertThatThrownBy(of(reply, 4096)::nextEvent)
                .isInstanceOfSatisfying(
                        FirepitException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.GUEST_FAULT));
    }

    @Test
    void anEndlessLineIsCutOff() {
        var replies = new InterpreterReplyReader(into -> {
            Arrays.fill(into, (byte) ' ');
            return into.length;
        });

        assertThatThrownBy(replies::nextEvent).hasMessageContaining("over 16 MiB");
    }

    @Test
    void aLineWithTooManyTokensIsRefused() {
        String reply = "{\"kind\": \"done\", \"a\": [" + "{},".repeat(InterpreterReplyReader.MAX_TOKENS) + "{}]}\n";

        assertThatThrownBy(of(reply, 4096)::nextEvent).hasMessageContaining("malformed");
    }

    @Test
    void aRefusalIsShortAndPlain() {
        String reply = "{\"kind\": \"refused\", \"reason\": \"invalid\", \"message\": \"\\u001b%s\"}\n"
                .formatted("x".repeat(5000));

        assertThatThrownBy(of(reply, 4096)::readAcceptance).hasMessage("?" + "x".repeat(999));
    }
}
