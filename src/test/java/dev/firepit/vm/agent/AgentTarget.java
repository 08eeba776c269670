package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;

/**
 * Fuzzes whole calls of {@link Guest} over a socket. The input's first byte chooses the call, and the agent answers
 * with the rest.
 */
public final class AgentTarget implements FuzzTarget.Framed {
    enum Call {
        PING,
        STATS,
        WRITE,
        LIST,
        READ,
        TAR,
        WATCH,
        PROCESSES,
        ATTACH,
        DIFF,
        FREEZE
    }

    private static final Duration TIMEOUT = Duration.ofMinutes(5);

    private final ScriptedAgent agent = new ScriptedAgent();

    @Override
    public Sample sample(SeededRandom random) {
        Call call = random.pick(Call.values());
        var script = new FrameScript().choice(call);
        List<?> expected = switch (call) {
            case PING -> {
                int version = 1 + random.below(9);
                script.frame(ReplyFrame.Kind.DONE).number(version);
                yield List.of(version);
            }
            case STATS -> {
                List<Long> sizes = random.listOf(6, 6, () -> random.bits(62));
                sizes.forEach(script.frame(ReplyFrame.Kind.DONE)::size);
                yield List.of(new GuestStats(
                        sizes.get(0), sizes.get(1), sizes.get(2), sizes.get(3), sizes.get(4), sizes.get(5)));
            }
            case WRITE -> List.of(script.frame(ReplyFrame.Kind.DONE).anyEntry(random));
            case LIST ->
                done(
                                script,
                                random.listOf(
                                        0,
                                        3,
                                        () -> script.frame(ReplyFrame.Kind.ENTRY)
                                                .anyEntry(random)))
                        .stream()
                        .sorted(Comparator.comparing(FileInfo::name))
                        .toList();
            case READ -> done(script, List.of(script.frame(ReplyFrame.Kind.DATA).anyData(random)));
            case TAR -> done(script, random.listOf(0, 3, () -> anyMember(script, random)));
            case WATCH -> {
                script.frame(ReplyFrame.Kind.OPENED);
                List<FileEvent> events = random.listOf(0, 3, () -> script.anyChange(random));
                // The reason FILE with ENOENT: the folder is gone.
                script.frame(ReplyFrame.Kind.FAILED).data((byte) 1).number(2).text("/");
                yield events;
            }
            case PROCESSES -> done(script, random.listOf(0, 2, () -> script.anyProcess(random)));
            case ATTACH -> anyRun(script, random);
            case DIFF -> done(script, random.listOf(0, 4, () -> script.anyPair(random)));
            case FREEZE -> done(script.frame(ReplyFrame.Kind.OPENED).frame(ReplyFrame.Kind.DONE), List.of());
        };
        return new Sample(script.bytes(), expected);
    }

    private static <T> List<T> done(FrameScript script, List<T> items) {
        script.frame(ReplyFrame.Kind.DONE);
        return items;
    }

    private static TarTarget.Member anyMember(FrameScript script, SeededRandom random) {
        FileInfo.Type type = random.pick(FileInfo.Type.FILE, FileInfo.Type.DIRECTORY, FileInfo.Type.SYMLINK);
        byte[] content = type == FileInfo.Type.FILE ? random.bytes(20) : new byte[0];
        FileInfo file = script.frame(ReplyFrame.Kind.ENTRY).anyEntry(random, type, content.length);
        if (content.length > 0) {
            script.frame(ReplyFrame.Kind.DATA).data(content);
        }
        return TarTarget.Member.of(
                file.below() + (type == FileInfo.Type.DIRECTORY ? "/" : ""),
                file.target().orElse(""),
                content,
                content.length);
    }

    private static List<?> anyRun(FrameScript script, SeededRandom random) {
        ProcessInfo process = script.anyProcess(random);
        var gap = new ProcessEvent.Gap(0, 1 + random.bits(40));
        ProcessEvent.Channel channel = random.pick(ProcessEvent.Channel.values());
        script.frame(ReplyFrame.Kind.GAP).size(gap.to());
        ByteBuffer data = script.frame(ReplyFrame.Kind.OUTPUT).choice(channel).anyData(random);
        return List.of(
                process,
                gap,
                List.of(channel, gap.to(), data),
                script.frame(ReplyFrame.Kind.DONE).anyExit(random));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        Call call = List.of(Call.values()).get(Math.floorMod(in.read(), Call.values().length));
        try (Guest guest = agent.replyingWith(in)) {
            return switch (call) {
                case PING -> List.of(guest.awaitReady(TIMEOUT, () -> true));
                case STATS -> List.of(guest.stats());
                case WRITE ->
                    List.of(guest.files().write("u", "/", InputStream.nullInputStream(), OptionalInt.empty()));
                case LIST -> guest.files().list("u", "/");
                case READ -> List.of(ByteBuffer.wrap(drain(guest.files().read("u", "/"))));
                case TAR -> unpack(drain(guest.files().readTar("u", "/")));
                case WATCH -> watch(guest);
                case PROCESSES -> guest.processes().list();
                case ATTACH -> attach(guest);
                case DIFF -> {
                    var pairs = new ArrayList<EntryPair>();
                    guest.diskPair(TIMEOUT).list("", pairs::add);
                    assertThat(pairs)
                            .noneMatch(pair ->
                                    pair.name().contains("/") || pair.name().equals(".."));
                    yield pairs;
                }
                case FREEZE -> {
                    guest.freeze(TIMEOUT).close();
                    yield List.of();
                }
            };
        }
    }

    private static byte[] drain(InputStream download) throws IOException {
        try (download) {
            return download.readAllBytes();
        }
    }

    /** Checks that no name leads out of the folder, because users unpack these archives on their own machines. */
    private static List<TarTarget.Member> unpack(byte[] tar) {
        List<TarTarget.Member> members;
        try {
            members = TarTarget.members(new ByteArrayInputStream(tar));
        } catch (IOException | FirepitException e) {
            throw new AssertionError("the host wrote a tar that can't be read", e);
        }
        members.forEach(member ->
                assertThat("/" + member.name() + "/").doesNotStartWith("//").doesNotContain("/../"));
        return members;
    }

    private static List<FileEvent> watch(Guest guest) {
        var events = new ArrayList<FileEvent>();
        try (FileWatch watch = guest.files().watch("u", "/", true)) {
            while (true) {
                events.add(watch.next());
            }
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.FILE_NOT_FOUND) {
                throw e;
            }
            return events;
        }
    }

    private static List<?> attach(Guest guest) {
        try (ProcessOutput output = guest.processes().attach(1, 0)) {
            var events = new ArrayList<Object>(List.of(output.process()));
            long offset = 0;
            while (true) {
                switch (output.next()) {
                    case ProcessEvent.Output(ProcessEvent.Channel channel, long at, byte[] data) -> {
                        assertThat(at).isEqualTo(offset);
                        offset += data.length;
                        events.add(List.of(channel, at, ByteBuffer.wrap(data)));
                    }
                    case ProcessEvent.Gap gap -> {
                        assertThat(gap.from()).isEqualTo(offset).isLessThan(gap.to());
                        offset = gap.to();
                        events.add(gap);
                    }
                    case ProcessEvent.Exit exit -> {
                        events.add(exit);
                        return events;
                    }
                }
            }
        }
    }

    @Override
    public List<String> dictionary() {
        return FrameScript.WORDS;
    }
}
