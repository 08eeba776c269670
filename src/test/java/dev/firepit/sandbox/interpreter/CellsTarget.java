package dev.firepit.sandbox.interpreter;

import dev.firepit.base.host.StoredJson;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What the interpreter's service in the guest answers to a cell. */
public final class CellsTarget implements FuzzTarget.Framed {
    @Override
    public Sample sample(SeededRandom random) {
        var lines = new ByteArrayOutputStream();
        write(lines, Map.of("kind", "accepted"));
        List<CellEvent> events = random.listOf(0, 4, () -> anyEvent(lines, random));
        write(lines, Map.of("kind", "done"));
        return new Sample(lines.toByteArray(), events);
    }

    private static CellEvent anyEvent(ByteArrayOutputStream lines, SeededRandom random) {
        String text = random.text() + "\n";
        String word = random.word();
        boolean flag = random.nextBoolean();
        return switch (random.below(4)) {
            case 0 -> {
                int count = (int) random.bits(31);
                write(lines, Map.of("kind", "begun", "count", count));
                yield new CellEvent.Begun(count);
            }
            case 1 -> {
                write(lines, Map.of("kind", "output", "stream", flag ? "stderr" : "stdout", "text", text));
                yield new CellEvent.Output(flag, text);
            }
            case 2 -> {
                write(lines, Map.of("kind", "result", "main", flag, "formats", Map.of(word, text)));
                yield new CellEvent.Result(flag, Map.of(word, text));
            }
            default -> {
                write(lines, Map.of("kind", "error", "name", word, "value", "", "traceback", text));
                yield new CellEvent.Failure(word, "", text);
            }
        };
    }

    private static void write(ByteArrayOutputStream lines, Map<String, ?> reply) {
        lines.writeBytes(StoredJson.bytes(reply));
        lines.write('\n');
    }

    @Override
    public List<?> read(InputStream in) {
        var replies = new InterpreterReplyReader(in::read);
        replies.readAcceptance().path("contexts").forEach(InterpreterReplyReader::context);
        var events = new ArrayList<CellEvent>();
        for (var event = replies.nextEvent(); event.isPresent(); event = replies.nextEvent()) {
            events.add(event.get());
        }
        return events;
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                "{\"kind\":\"refused\",\"reason\":\"invalid\",\"message\":\"m\"}\n",
                "\"contexts\":[{\"id\":\"i\",\"language\":\"l\",\"cwd\":\"c\"}],",
                "[",
                "{\"a\":",
                "{},",
                "9",
                "1e999999999",
                "\\ud800",
                "\0\0\0",
                "\n");
    }
}
