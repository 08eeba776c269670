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

    // Each of those below makes up a value, writes it, and returns it.

    FileInfo anyEntry(SeededRandom dice, FileInfo.Type type, long size) {
        String name = dice.text();
        var file = new FileInfo(
                name,
                "/" + dice.word() + "/" + name,
                type,
                size,
                dice.below(010000),
                dice.text(),
                dice.text(),
                Instant.ofEpochSecond(dice.bits(36) - dice.bits(32), dice.below(1_000_000_000)),
                type == FileInfo.Type.SYMLINK ? Optional.of(dice.text()) : Optional.empty(),
                dice.flag() ? Map.of() : Map.of(dice.word(), dice.text()),
                dice.word() + "/" + name,
                dice.bits(32),
                dice.bits(32));
        entry(file);
        return file;
    }

    FileInfo anyEntry(SeededRandom dice) {
        return anyEntry(dice, dice.pick(FileInfo.Type.values()), dice.bits(62));
    }

    ProcessEvent.Exit anyExit(SeededRandom dice) {
        var exit = new ProcessEvent.Exit(dice.below(256), dice.below(65), dice.flag());
        number(exit.exitCode()).number(exit.signal()).flag(exit.timedOut());
        return exit;
    }

    ProcessInfo anyProcess(SeededRandom dice) {
        int pid = 1 + (int) dice.bits(30);
        boolean pty = dice.flag();
        Instant startedAt = Instant.ofEpochSecond(dice.bits(36), dice.below(1_000_000_000));
        long written = dice.bits(62);
        boolean exited = dice.flag();
        frame(ReplyFrame.Kind.PROCESS).number(pid).flag(pty).time(startedAt);
        Optional<ProcessEvent.Exit> exit =
                Optional.of(size(written).flag(exited).anyExit(dice)).filter(_ -> exited);
        OptionalLong cutAt = dice.flag() ? OptionalLong.of(dice.bits(62)) : OptionalLong.empty();
        Optional<ProcessInfo.History> history =
                Optional.of(new ProcessInfo.History(dice.flag(), cutAt)).filter(_ -> dice.flag());
        var process = new ProcessInfo(
                pid, dice.several(1, 3, dice::text), dice.word(), dice.text(), pty, startedAt, written, exit, history);
        text(process.user()).text(process.note()).number(process.argv().size());
        process.argv().forEach(this::text);
        history.ifPresent(known ->
                flag(true).flag(known.argvTruncated()).flag(cutAt.isPresent()).size(cutAt.orElse(0)));
        return process;
    }

    FileEvent anyChange(SeededRandom dice) {
        FileEvent.Type type = dice.pick(FileEvent.Type.values());
        var event = new FileEvent(type, type == FileEvent.Type.OVERFLOW ? "" : dice.word() + "/" + dice.text(), false);
        frame(ReplyFrame.Kind.CHANGE).choice(type).text(event.name());
        return event;
    }

    Difference anyDifference(SeededRandom dice) {
        var item = new Difference(
                "/" + dice.text(),
                dice.pick(Difference.Change.values()),
                dice.pick(FileInfo.Type.values()),
                dice.bits(62));
        frame(ReplyFrame.Kind.DIFFERENCE).text(item.path()).choice(item.change());
        choice(item.type()).size(item.size());
        return item;
    }

    ByteBuffer anyData(SeededRandom dice) {
        byte[] data = dice.bytes(20);
        data(data);
        return ByteBuffer.wrap(data);
    }
}
