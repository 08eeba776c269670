package dev.firepit.sandbox.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.agent.ProcessOutput;
import java.io.ByteArrayOutputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Cuts a command's output into lines of a bounded length, and remembers the last few. */
public final class OutputLines {
    /** The longest text, in characters, that a mask can recognize even where a long line is cut inside it. */
    public static final int MAX_MASKED_LENGTH = 32;

    private static final int MAX_LINE_BYTES = 2000;
    private static final int KEPT_LINES = 20;

    private final Consumer<String> reader;
    private final UnaryOperator<String> mask;
    private final Map<ProcessEvent.Channel, ByteArrayOutputStream> partial = new EnumMap<>(ProcessEvent.Channel.class);
    private final Deque<String> last = new ArrayDeque<>();

    public OutputLines(Consumer<String> reader) {
        this(reader, UnaryOperator.identity());
    }

    /** Each line goes through {@code mask} before it is passed on or remembered. */
    public OutputLines(Consumer<String> reader, UnaryOperator<String> mask) {
        this.reader = reader;
        this.mask = mask;
    }

    /** Passes on all of the output, and returns how the command ended. */
    public ProcessEvent.Exit follow(ProcessOutput output) {
        while (true) {
            switch (output.next()) {
                case ProcessEvent.Output(var channel, long _, byte[] data) -> add(channel, data);
                case ProcessEvent.Gap _ -> {}
                case ProcessEvent.Exit exit -> {
                    partial.values().forEach(this::end);
                    return exit;
                }
            }
        }
    }

    /** Takes the next bytes of a command's output. */
    public void add(ProcessEvent.Channel channel, byte[] data) {
        ByteArrayOutputStream line = partial.computeIfAbsent(channel, _ -> new ByteArrayOutputStream());
        for (byte next : data) {
            boolean ends = next == '\n' || next == '\r';
            boolean startsCharacter = (next & 0xc0) != 0x80;
            if (ends) {
                end(line);
            } else if (line.size() >= MAX_LINE_BYTES + (startsCharacter ? 0 : 3)) {
                cut(line);
            }
            if (!ends && next != 0) {
                line.write(next);
            }
        }
    }

    private void end(ByteArrayOutputStream line) {
        pass(take(line));
    }

    /** The last characters move to the next line, since they may be the start of something that must be masked. */
    private void cut(ByteArrayOutputStream line) {
        String text = take(line);
        int moved = Math.min(MAX_MASKED_LENGTH, text.codePointCount(0, text.length()));
        int at = text.offsetByCodePoints(text.length(), -moved);
        pass(text.substring(0, at));
        line.writeBytes(text.substring(at).getBytes(UTF_8));
    }

    private String take(ByteArrayOutputStream line) {
        String text = mask.apply(line.toString(UTF_8));
        line.reset();
        return text;
    }

    private synchronized void pass(String line) {
        if (!line.isEmpty()) {
            last.addLast(line);
            reader.accept(line);
            if (last.size() > KEPT_LINES) {
                last.removeFirst();
            }
        }
    }

    /** The last lines of output, worded to be appended to an error message about the command. */
    public synchronized String tailForMessage() {
        return last.isEmpty() ? "; it printed nothing" : "; its output ends:\n" + String.join("\n", last);
    }
}
