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

/** Cuts a command's output into lines of a bounded length, and remembers the last few. */
public final class OutputLines {
    private static final int MAX_LINE_BYTES = 2000;
    private static final int KEPT_LINES = 20;

    private final Consumer<String> reader;
    private final Map<ProcessEvent.Channel, ByteArrayOutputStream> partial = new EnumMap<>(ProcessEvent.Channel.class);
    private final Deque<String> last = new ArrayDeque<>();

    public OutputLines(Consumer<String> reader) {
        this.reader = reader;
    }

    /** Passes on all of the output, and returns how the command ended. */
    public ProcessEvent.Exit follow(ProcessOutput output) {
        while (true) {
            switch (output.next()) {
                case ProcessEvent.Output(var channel, long _, byte[] data) ->
                    add(partial.computeIfAbsent(channel, _ -> new ByteArrayOutputStream()), data);
                case ProcessEvent.Gap _ -> {}
                case ProcessEvent.Exit exit -> {
                    partial.values().forEach(this::end);
                    return exit;
                }
            }
        }
    }

    private void add(ByteArrayOutputStream line, byte[] data) {
        for (byte next : data) {
            boolean ends = next == '\n' || next == '\r';
            boolean startsCharacter = (next & 0xc0) != 0x80;
            if (ends || line.size() >= MAX_LINE_BYTES + (startsCharacter ? 0 : 3)) {
                end(line);
            }
            if (!ends && next != 0) {
                line.write(next);
            }
        }
    }

    private synchronized void end(ByteArrayOutputStream line) {
        if (line.size() > 0) {
            last.addLast(line.toString(UTF_8));
            line.reset();
            reader.accept(last.getLast());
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
