package dev.firepit.http.mcp;

import dev.firepit.sandbox.interpreter.Cell;
import dev.firepit.sandbox.interpreter.CellEvent;
import dev.firepit.sandbox.interpreter.Interpreter;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.Via;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** Runs one cell in a sandbox's interpreter, and collects its output as the tool's result. */
final class CellRun {
    private static final int MAX_IMAGES = 6;
    private static final List<String> TEXT_FORMATS = List.of("text/markdown", "text/plain");

    private final ToolCall call;
    private final SandboxAccess access;
    private final TruncatedOutput printed = new TruncatedOutput();
    private final List<ImageContent> images = new CopyOnWriteArrayList<>();
    private volatile boolean raised;

    CellRun(ToolCall call, SandboxAccess access) {
        this.call = call;
        this.access = access;
    }

    void run(Cell cell, Duration timeout) {
        boolean ended = await(cell, timeout);
        if (!printed.isEmpty() || images.isEmpty()) {
            call.result().addText(printed.isEmpty() ? "[It printed nothing.]" : printed.text(access));
        }
        images.forEach(call.result()::addImage);
        if (!ended) {
            call.result()
                    .fail("[It was interrupted after %d seconds. Its variables stay.]".formatted(timeout.toSeconds()));
        } else if (raised) {
            call.result().fail("[It ended with an error.]");
        }
    }

    /** Interrupting the thread interrupts the cell. */
    private boolean await(Cell cell, Duration timeout) {
        try {
            return call.exchange()
                    .whileConnected(() -> new Interpreter(access).run(cell, Via.MCP, this::take), timeout);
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
        image.filter(_ -> images.size() < MAX_IMAGES)
                .flatMap(ImageContent::ofBase64)
                .ifPresentOrElse(
                        images::add,
                        () -> printed.addLine("[An image is left out: a call shows %d, of %d MiB each at most.]"
                                .formatted(MAX_IMAGES, ImageContent.MAX_BYTES >> 20)));
    }

    private static Optional<String> first(Map<String, String> formats, List<String> wanted) {
        return wanted.stream().filter(formats::containsKey).findFirst().map(formats::get);
    }
}
