package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Checks how the agent's frames are decoded, and that malformed ones are refused. */
class ReplyFrameTest {
    private static final HexFormat HEX = HexFormat.of();

    @Test
    void readsFieldsInOrder() throws IOException {
        ReplyFrame reply = frame("00 01 0000002a 0000000100000000 c3a900 00000002 6100 00 ff00");

        assertThat(reply.kind()).isEqualTo(ReplyFrame.Kind.DONE);
        assertThat(reply.flag()).isTrue();
        assertThat(reply.number(0, 42)).isEqualTo(42);
        assertThat(reply.size()).isEqualTo(1L << 32);
        assertThat(reply.text()).isEqualTo("é");
        assertThat(reply.texts()).containsExactly("a", "");
        assertThat(reply.data()).containsExactly(0xff, 0);
    }

    @Test
    void refusesLengthOutOfBoundsBeforeReadingOn() {
        for (String length : List.of("00000000", "00040001", "7fffffff", "ffffffff")) {
            assertFault(() -> ReplyFrame.read(new ByteArrayInputStream(HEX.parseHex(length))));
        }
    }

    @Test
    void frameThatIsCutOffIsALostConnection() {
        for (String bytes : List.of("", "0000", "0000000500")) {
            assertThatThrownBy(() -> ReplyFrame.read(new ByteArrayInputStream(HEX.parseHex(bytes))))
                    .isInstanceOf(EOFException.class);
        }
    }

    @Test
    void refusesUnknownAndUnexpectedKinds() {
        assertFault(() -> frame("%02x".formatted(ReplyFrame.Kind.values().length)));
        assertFault(() -> frame("ff"));
        assertFault(() -> frame("03").expect(ReplyFrame.Kind.DONE));
    }

    @Test
    void refusesFieldsThatOverrunTheFrameOrTheirRange() {
        assertFault(() -> frame("00 000000").number(0, 9));
        assertFault(() -> frame("00 0000000a").number(0, 9));
        assertFault(() -> frame("00 ffffffffffffffff").size());
        assertFault(() -> frame("00 7fffffffffffffff").size());
        assertFault(() -> frame("00 02").flag());
        assertFault(() -> frame("00 6162").text());
        assertFault(() -> frame("00 7fffffff 6100").texts());
        assertFault(() -> frame("00 0000000000000000 3b9aca00").instant());
        assertFault(() -> frame("03").data());
    }

    @Test
    void absurdTimeBecomesOneThatClientsCanParse() throws IOException {
        assertThat(frame("00 7fffffffffffffff 00000000").instant()).isEqualTo("9999-12-31T23:59:59Z");
    }

    @Test
    void refusesNamesThatNoFolderCanHold() throws IOException {
        for (String name : List.of("", "/etc/passwd", "..", "a/../../b", "./a", "a//b", "n".repeat(4097))) {
            assertFault(() -> FileEvent.from(frame("05 00" + text(name))));
        }
        assertThat(FileEvent.from(frame("05 00" + text("a/..b"))))
                .isEqualTo(new FileEvent(FileEvent.Type.CREATE, "a/..b", false));
    }

    @Test
    void refusalShowsNoControlCharactersAndStaysShort() throws IOException {
        ReplyFrame reply = frame("01 01 00000002" + text("\033[2J\n%s%n" + "x".repeat(100_000)));

        FirepitException refusal = AgentErrors.from(reply);

        assertThat(refusal.code()).isEqualTo(ErrorCode.FILE_NOT_FOUND);
        assertThat(refusal.getMessage()).startsWith("path: '?[2J?%s%nxxx").hasSizeLessThan(400);
    }

    @Test
    void damagedFramesDecodeOrFailAsGuestFaults() throws IOException {
        Map<String, Function<ReplyFrame, Object>> decoders = Map.of(
                "06 00000007 00 0000000000000001 00000000 0000000000000002 01 00000089 00000009 01 7500 00 00000001 6100",
                ProcessInfo::from,
                "04 2f6100 02 0000000000000001 000001ff 7500 6700 0000000000000001 00000000 6200 00000001 613d6200"
                        + " 00 00000000 00000000",
                FileInfo::from,
                "05 01 612f6200",
                FileEvent::from,
                "01 07 00000002 6100",
                AgentErrors::from);
        var random = new Random(1);
        for (var decoder : new TreeMap<>(decoders).entrySet()) {
            assertThat(decoder.getValue().apply(frame(decoder.getKey()))).isNotNull();
            for (int round = 0; round < 2000; round++) {
                byte[] bytes = HEX.parseHex(decoder.getKey().replace(" ", ""));
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
                int length = random.nextBoolean() ? bytes.length : random.nextInt(bytes.length);
                try {
                    assertThat(decoder.getValue().apply(frame(HEX.formatHex(bytes, 0, length))))
                            .isNotNull();
                } catch (FirepitException e) {
                    assertThat(e.code()).isEqualTo(ErrorCode.GUEST_FAULT);
                }
            }
        }
    }

    private static ReplyFrame frame(String hex) throws IOException {
        String body = hex.replace(" ", "");
        return ReplyFrame.read(new ByteArrayInputStream(HEX.parseHex(HEX.toHexDigits(body.length() / 2) + body)));
    }

    private static String text(String text) {
        return HEX.formatHex(text.getBytes(UTF_8)) + "00";
    }

    private static void assertFault(ThrowingCallable decoding) {
        assertThatThrownBy(decoding)
                .isInstanceOfSatisfying(
                        FirepitException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.GUEST_FAULT));
    }
}
