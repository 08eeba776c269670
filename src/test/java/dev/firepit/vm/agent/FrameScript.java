package dev.firepit.vm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.fuzz.SeededRandom;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Writes an agent's frames as docs/internals/agent.md lays them out, sharing no code with the host's reader. */
final class FrameScript {
    static final List<String> WORDS = List.of("/", "..", "/../", "./", "=", "\0", "\n", "\033", "\0\0\0\1\0", "€");

    private final ByteBuffer bytes = ByteBuffer.allocate(1 << 17);
    private int frameStart = -1;

    byte[] bytes() {
        endFrame();
        return Arrays.copyOf(bytes.array(), bytes.position());
    }

    FrameScript frame(ReplyFrame.Kind kind) {
        endFrame();
        frameStart = bytes.position();
        return number(0).choice(kind);
    }

    private void endFrame() {
        if (frameStart >= 0) {
            bytes.putInt(frameStart, bytes.position() - frameStart - Integer.BYTES);
        }
    }

    @SuppressWarnings("EnumOrdinal") // The order is the protocol's.
    FrameScript choice(Enum<?> value) {
        return data((byte) value.ordinal());
    }

    FrameScript flag(boolean value) {
        return data((byte) (value ? 1 : 0));
    }

    FrameScript number(int value) {
        bytes.putInt(value);
        return this;
    }

    FrameScript size(long value) {
        bytes.putLong(value);
        return this;
    }

    FrameScript text(String value) {
        return data((value + '\0').getBytes(UTF_8));
    }

    FrameScript data(byte... value) {
        bytes.put(value);
        return this;
    }

    FrameScript entry(FileInfo file) {
        text(file.path()).choice(file.type()).size(file.size()).number(file.mode());
        text(file.owner()).text(file.group()).time(file.modifiedAt());
        text(file.target().orElse("")).number(file.attributes().size());
        file.attributes().forEach((name, value) -> text(name + "=" + value));
        return text(file.below()).number((int) file.uid()).number((int) file.gid());
    }

    private FrameScript time(Instant value) {
        return size(value.getEpochSecond()).number(value.getNano());
    }

    // Each of the methods below generates a random value, writes it, and returns it.

    FileInfo anyEntry(SeededRandom random, FileInfo.Type type, long size) {
        String name = random.text();
        var file = new FileInfo(
                name,
                "/" + random.word() + "/" + name,
                type,
                size,
                random.below(010000),
                random.text(),
                random.text(),
                Instant.ofEpochSecond(random.bits(36) - random.bits(32), random.below(1_000_000_000)),
                type == FileInfo.Type.SYMLINK ? Optional.of(random.text()) : Optional.empty(),
                random.nextBoolean() ? Map.of() : Map.of(random.word(), random.text()),
                random.word() + "/" + name,
                random.bits(32),
                random.bits(32),
                Optional.empty());
        entry(file);
        return file;
    }

    FileInfo anyEntry(SeededRandom random) {
        return anyEntry(random, random.pick(FileInfo.Type.values()), random.bits(62));
    }

    ProcessEvent.Exit anyExit(SeededRandom random) {
        var exit = new ProcessEvent.Exit(random.below(256), random.below(65), random.nextBoolean(), false);
        number(exit.exitCode()).number(exit.signal()).flag(exit.timedOut());
        return exit;
    }

    ProcessInfo anyProcess(SeededRandom random) {
        int pid = 1 + (int) random.bits(30);
        boolean pty = random.nextBoolean();
        Instant startedAt = Instant.ofEpochSecond(random.bits(36), random.below(1_000_000_000));
        long written = random.bits(62);
        boolean exited = random.nextBoolean();
        frame(ReplyFrame.Kind.PROCESS).number(pid).flag(pty).time(startedAt);
        Optional<ProcessEvent.Exit> exit =
                Optional.of(size(written).flag(exited).anyExit(random)).filter(_ -> exited);
        OptionalLong cutAt = random.nextBoolean() ? OptionalLong.of(random.bits(62)) : OptionalLong.empty();
        Optional<ProcessInfo.History> history = Optional.of(new ProcessInfo.History(random.nextBoolean(), cutAt))
                .filter(_ -> random.nextBoolean());
        Optional<Instant> endedAt = Optional.of(startedAt.plusSeconds(random.below(1000)))
                .filter(_ -> exited && history.isPresent() && random.nextBoolean());
        var process = new ProcessInfo(
                pid,
                random.listOf(1, 3, random::text),
                random.word(),
                random.text(),
                pty,
                startedAt,
                written,
                exit,
                history,
                endedAt);
        text(process.user()).text(process.note()).number(process.argv().size());
        process.argv().forEach(this::text);
        history.ifPresent(known ->
                flag(true).flag(known.argvTruncated()).flag(cutAt.isPresent()).size(cutAt.orElse(0)));
        endedAt.ifPresent(time -> flag(false).flag(true).time(time));
        return process;
    }

    FileEvent anyChange(SeededRandom random) {
        FileEvent.Type type = random.pick(FileEvent.Type.values());
        var event =
                new FileEvent(type, type == FileEvent.Type.OVERFLOW ? "" : random.word() + "/" + random.text(), false);
        frame(ReplyFrame.Kind.CHANGE).choice(type).text(event.name());
        return event;
    }

    EntryPair anyPair(SeededRandom random) {
        frame(ReplyFrame.Kind.PAIR);
        var pair = new EntryPair(random.word(), anyInode(random), anyInode(random));
        data(pair.name().getBytes(UTF_8));
        return pair;
    }

    private EntryPair.Inode anyInode(SeededRandom random) {
        var inode = new EntryPair.Inode(
                random.below(1 << 16),
                random.bits(32),
                random.bits(32),
                random.bits(32),
                random.bits(32),
                random.bits(62));
        number(inode.mode()).number((int) inode.uid()).number((int) inode.gid());
        number((int) inode.device()).number((int) inode.number()).size(inode.size());
        return inode;
    }

    ByteBuffer anyData(SeededRandom random) {
        byte[] data = random.bytes(20);
        data(data);
        return ByteBuffer.wrap(data);
    }
}
