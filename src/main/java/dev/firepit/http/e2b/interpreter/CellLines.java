package dev.firepit.http.e2b.interpreter;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.interpreter.CellEvent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/** A cell's events as E2B's clients read them: a line of JSON each. */
final class CellLines {
    /** JavaScript's client decodes each network chunk by itself, which would break a character that spans two. */
    private static final ObjectWriter ASCII = StoredJson.MAPPER.writer().with(JsonWriteFeature.ESCAPE_NON_ASCII);

    private static final Map<String, String> FIELDS = Map.ofEntries(
            Map.entry("text/plain", "text"),
            Map.entry("text/html", "html"),
            Map.entry("text/markdown", "markdown"),
            Map.entry("text/latex", "latex"),
            Map.entry("image/svg+xml", "svg"),
            Map.entry("image/png", "png"),
            Map.entry("image/jpeg", "jpeg"),
            Map.entry("application/pdf", "pdf"),
            Map.entry("application/json", "json"),
            Map.entry("application/javascript", "javascript"),
            Map.entry("application/vnd.firepit.columns+json", "data"),
            Map.entry("application/vnd.firepit.chart+json", "chart"));

    private CellLines() {}

    static byte[] keepalive() {
        return line(typed("keepalive"));
    }

    static byte[] end() {
        return line(typed("end_of_execution"));
    }

    static byte[] of(CellEvent event) {
        return switch (event) {
            case CellEvent.Accepted _ -> keepalive();
            case CellEvent.Begun(int count) ->
                line(typed("number_of_executions").put("execution_count", count));
            case CellEvent.Output(boolean stderr, String text) ->
                line(typed(stderr ? "stderr" : "stdout")
                        .put("text", text)
                        .put("timestamp", ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now())));
            case CellEvent.Result result -> line(result(result));
            case CellEvent.Failure(String name, String value, String traceback) ->
                line(typed("error").put("name", name).put("value", value).put("traceback", traceback));
        };
    }

    private static ObjectNode result(CellEvent.Result result) {
        ObjectNode line = typed("result").put("is_main_result", result.main());
        ObjectNode extra = line.putObject("extra");
        result.formats().forEach((type, content) -> {
            ObjectNode holder = FIELDS.containsKey(type) ? line : extra;
            String field = FIELDS.getOrDefault(type, type);
            if (type.endsWith("/json") || type.endsWith("+json")) {
                putJson(holder, field, content);
            } else {
                holder.put(field, type.equals("text/plain") ? unquoted(content) : content);
            }
        });
        return line;
    }

    /** Copied token by token, since a guest's JSON could take many times its size as a tree. */
    private static void putJson(ObjectNode holder, String field, String json) {
        var copy = new StringWriter();
        try (var parser = StoredJson.MAPPER.createParser(json);
                var generator = ASCII.createGenerator(copy)) {
            parser.nextToken();
            generator.copyCurrentStructure(parser);
            generator.flush();
            holder.putRawValue(field, new RawValue(copy.toString()));
        } catch (IOException e) {
            holder.put(field, json);
        }
    }

    /** E2B gives a string's text without the quotes around it. */
    private static String unquoted(String text) {
        boolean quoted = text.length() >= 2
                && (text.startsWith("'") || text.startsWith("\""))
                && text.charAt(text.length() - 1) == text.charAt(0);
        return quoted ? text.substring(1, text.length() - 1) : text;
    }

    private static ObjectNode typed(String type) {
        return E2bJson.object().put("type", type);
    }

    private static byte[] line(ObjectNode object) {
        var line = new ByteArrayOutputStream();
        try {
            ASCII.writeValue(line, object);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        line.write('\n');
        return line.toByteArray();
    }
}
