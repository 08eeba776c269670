package dev.firepit.mcp;

import dev.firepit.interpreter.Cell;
import dev.firepit.interpreter.CellEvent;
import dev.firepit.interpreter.Interpreter;
import dev.firepit.sandbox.Access;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** One cell in a sandbox's interpreter, gathered into an answer. */
final class CellRun {
    private static final int MOST_PICTURES = 6;
    private static final List<String> TEXT_FORMATS = List.of("text/markdown", "text/plain");

    private final Use use;
    private final Access access;
    private final Printout printed = new Printout();
    private final List<Picture> pictures = new CopyOnWriteArrayList<>();
    private volatile boolean raised;

    CellRun(Use use, Access access) {
        this.use = use;
        this.access = access;
    }

    void run(Cell cell, Duration timeout) {
        boolean ended = await(cell, timeout);
        if (!printed.isEmpty() || pictures.isEmpty()) {
            use.answer().say(printed.isEmpty() ? "[It printed nothing.]" : printed.text(access));
        }
        pictures.forEach(use.answer()::show);
        if (!ended) {
            use.answer()
                    .fail("[It was interrupted after %d seconds. Its variables stay.]".formatted(timeout.toSeconds()));
        } else if (raised) {
            use.answer().fail("[It ended with an error.]");
        }
    }

    /** Interrupting the thread interrupts the cell. */
    private boolean await(Cell cell, Duration timeout) {
        try {
            return use.exchange().whileConnected(() -> new Interpreter(access).run(cell, this::take), timeout);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private void take(CellEvent event) {
        switch (event) {
            case CellEvent.Output output -> printed.add(output.text());
            case CellEvent.Result result -> show(result.formats());
            case CellEvent.Failure(String name, String value, String traceback) -> {
                raised = true;
                printed.addLine(
                        traceback.contains(value) && !traceback.isBlank()
                                ? traceback
                                : (traceback + "\n" + name + ": " + value).strip());
            }
            case CellEvent.Accepted _, CellEvent.Begun _ -> {}
        }
    }

    private void show(Map<String, String> formats) {
        Optional<String> image = first(formats, List.of("image/png", "image/jpeg"));
        if (image.isEmpty()) {
            first(formats, TEXT_FORMATS).ifPresent(printed::addLine);
            return;
        }
        image.filter(_ -> pictures.size() < MOST_PICTURES)
                .flatMap(Picture::ofBase64)
                .ifPresentOrElse(
                        pictures::add,
                        () -> printed.addLine("[An image is left out: a call shows %d, of %d MiB each at most.]"
                                .formatted(MOST_PICTURES, Picture.MOST_BYTES >> 20)));
    }

    private static Optional<String> first(Map<String, String> formats, List<String> wanted) {
        return wanted.stream().filter(formats::containsKey).findFirst().map(formats::get);
    }
}
