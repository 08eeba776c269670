package dev.firepit.sandbox.interpreter;

import java.util.Map;

/** An event from a running cell. Events arrive in order. */
public sealed interface CellEvent {
    /** Always the first event. The cell may still have to wait for earlier cells, or for a kernel to start. */
    record Accepted() implements CellEvent {}

    /** The cell has begun to run. {@code count} numbers the cells of its context, from 1. */
    record Begun(int count) implements CellEvent {}

    record Output(boolean stderr, String text) implements CellEvent {}

    /**
     * A value that the cell displayed.
     *
     * @param main whether it is the value of the cell's last expression
     * @param formats the value by media type; images are in base64, and JSON is unvalidated text
     */
    record Result(boolean main, Map<String, String> formats) implements CellEvent {}

    /** The code raised an error, or its kernel died. */
    record Failure(String name, String value, String traceback) implements CellEvent {}
}
