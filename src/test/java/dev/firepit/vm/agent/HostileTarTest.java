package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.fuzz.ParserCheck;
import java.io.ByteArrayInputStream;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Checks that archives built to exhaust the server's memory or stack are handled within bounds. */
class HostileTarTest {
    private static final byte[] NOTHING = {};

    @Test
    void aSparseFileOfTinyPiecesIsReadWithoutDeepRecursion() {
        int pieces = 30_000;
        String map = IntStream.range(0, pieces).mapToObj(i -> 2 * i + ",1").collect(Collectors.joining(","));
        byte[] stored = new byte[pieces];
        Arrays.fill(stored, (byte) 1);
        byte[] whole = new byte[2 * pieces - 1];
        IntStream.range(0, pieces).forEach(i -> whole[2 * i] = 1);
        byte[] tar = new RawTarWriter()
                .extended("GNU.sparse.size=" + whole.length, "GNU.sparse.map=" + map)
                .file("a", stored)
                .end();

        assertThat(ParserCheck.assertHandles(new TarTarget(), tar))
                .contains(List.of(TarTarget.Member.of("a", "", whole, whole.length)));
    }

    @Test
    void globalHeadersAreSmallSinceEveryEntryGetsACopy() {
        String[] pairs = IntStream.range(0, 1000).mapToObj(i -> i + "=v").toArray(String[]::new);
        byte[] tar = new RawTarWriter().global(pairs).file("a", NOTHING).end();

        assertThatThrownBy(() -> TarTarget.members(new ByteArrayInputStream(tar)))
                .hasMessageContaining("too much in its global headers");
    }

    @Test
    void aGuestsLongestNamesCostLittleToPutInATar() {
        // The name's first 100 characters, which are all that fit the header, end like a folder's.
        String name = "n".repeat(99) + "/" + "€".repeat(3996);
        String other = "€".repeat(4096);
        var script = new FrameScript().choice(AgentTarget.Call.TAR);
        script.frame(ReplyFrame.Kind.ENTRY).entry(entry(FileInfo.Type.SYMLINK, name, other));
        script.frame(ReplyFrame.Kind.ENTRY).entry(entry(FileInfo.Type.FILE, name, other));
        byte[] content = {'x'};
        script.frame(ReplyFrame.Kind.DATA).data(content).frame(ReplyFrame.Kind.DONE);

        assertThat(ParserCheck.assertHandles(new AgentTarget(), script.bytes()))
                .contains(List.of(
                        TarTarget.Member.of(name, other, NOTHING, 0), TarTarget.Member.of(name, "", content, 1)));
    }

    private static FileInfo entry(FileInfo.Type type, String below, String other) {
        return new FileInfo(
                "a",
                "/a",
                type,
                1,
                0,
                other,
                other,
                Instant.EPOCH,
                Optional.of(other),
                Map.of(),
                below,
                0,
                0,
                Optional.empty());
    }
}
