package dev.firepit.sandbox.interpreter;

import java.util.Map;

/** What a running cell gives, in order. */
public sealed interface CellEvent {
    /** Always the first. The cell may yet have to wait for its turn, or for a kernel to start. */
    record Accepted() implements CellEvent {}

    /** The count is of its context's cells, from 1. */
    record Begun(int count) implements CellEvent {}

    record Output(boolean stderr, String text) implements CellEvent {}

    /**
     * Something shown.
     *
     * @param main whether it is the value of the cell's last expression
     * @param formats by media type: images in base64, and JSON as its unchecked text
     */
    record Result(boolean main, Map<String, String> formats) implements CellEvent {}

    /** The code raised an error, or its kernel died. */
    record Failure(String name, String value, String traceback) implements CellEvent {}
}
