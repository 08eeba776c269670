package dev.firepit.app.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Prints for the client commands: results on standard output, and Firepit's own messages on standard error. */
public final class Printer {
    /** Whole CSI and OSC sequences, then any other control character, and those that reorder text. */
    private static final Pattern CONTROLS = Pattern.compile(
            "\\e\\[[0-?]*[ -/]*[@-~]|\\e][^\\a\\e]*(\\a|\\e\\\\)|[\\p{Cc}\\x{202a}-\\x{202e}\\x{2066}-\\x{2069}]");

    private static final Pattern HIDDEN = Pattern.compile("[\\\\\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]");

    private Printer() {}

    /** Removes from a user's or a guest's text everything that a terminal would act on. */
    public static String stripControls(String text) {
        return CONTROLS.matcher(text).replaceAll("");
    }

    /** Escapes what a terminal would hide or act on, for text in which every character counts, such as a path. */
    public static String escapeControls(String text) {
        return HIDDEN.matcher(text)
                .replaceAll(
                        found -> Matcher.quoteReplacement(escape(found.group().codePointAt(0))));
    }

    private static String escape(int character) {
        return switch (character) {
            case '\\' -> "\\\\";
            case '\n' -> "\\n";
            case '\t' -> "\\t";
            default -> (character < 0x80 ? "\\x%02x" : "\\u{%x}").formatted(character);
        };
    }

    /** Prints the sandbox's notice, if it has one, which says what it may have lost as it started. */
    public static void notice(SandboxDocument sandbox) {
        if (sandbox.notice() != null) {
            note("sandbox %s: %s".formatted(sandbox.id(), sandbox.notice()));
        }
    }

    /** Prints documents as JSON, or else only their ids. */
    public static <T> void items(List<ApiReply<T>> items, boolean json, Function<T, String> id) {
        if (json) {
            jsonItems(items);
        } else {
            items.forEach(item -> line(id.apply(item.document())));
        }
    }

    /** Prints documents as {@code {"items": [...]}}, each as the server sent it. */
    public static <T> void jsonItems(List<ApiReply<T>> items) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        document.putArray("items").addAll(items.stream().map(ApiReply::json).toList());
        line(document.toPrettyString());
    }

    public static void note(String message) {
        System.err.println(
                "firepit: " + message.lines().map(Printer::stripControls).collect(Collectors.joining("\n")));
    }

    public static void line(String text) {
        out(UTF_8.encode(text + "\n"));
    }

    public static void out(ByteBuffer data) {
        write(StandardStreams.output(), data);
    }

    public static void err(ByteBuffer data) {
        write(StandardStreams.error(), data);
    }

    private static void write(OutputStream stream, ByteBuffer data) {
        var bytes = new byte[data.remaining()];
        data.get(bytes);
        try {
            stream.write(bytes);
        } catch (IOException e) {
            throw LocalFileError.couldNot("write the output", e);
        }
    }
}
