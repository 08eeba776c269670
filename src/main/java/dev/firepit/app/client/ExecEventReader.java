package dev.firepit.app.client;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A command's events as they arrive. The last is an {@link ExecEvent.Exit}; a stream that ends sooner is broken. */
public final class ExecEventReader implements AutoCloseable {
    private final InputStream body;
    private final Function<IOException, FirepitException> broken;
    private @Nullable JsonParser parser;

    ExecEventReader(InputStream body, Function<IOException, FirepitException> broken) {
        this.body = body;
        this.broken = broken;
    }

    public ExecEvent next() {
        Optional<ExecEvent> event;
        do {
            event = ExecEvent.from(nextDocument());
        } while (event.isEmpty());
        return event.get();
    }

    /** The next event of any type. An error event is thrown. */
    private JsonNode nextDocument() {
        try {
            if (parser == null) {
                // Making a parser waits for the first bytes.
                parser = ClientJson.parser(body);
            }
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new EOFException("the stream ended early");
            }
            JsonNode json = readFields(parser);
            if (json.path("type").asText().equals("error")) {
                throw ResponseReader.failure(json);
            }
            return json;
        } catch (IOException e) {
            throw broken.apply(e);
        }
    }

    /** Decodes a command's output from base64 as it is read, which saves two copies of it as text. */
    private static JsonNode readFields(JsonParser parser) throws IOException {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            if (parser.nextToken() == JsonToken.VALUE_STRING && name.equals("data")) {
                json.put(name, parser.getBinaryValue());
            } else {
                json.set(name, parser.readValueAsTree());
            }
        }
        return json;
    }

    /** Passes each line of a followed log to the reader, and returns when the log ends. */
    public <T> void forEachLine(Class<T> type, Consumer<ApiReply<T>> reader) {
        for (var event = nextDocument(); !event.path("type").asText().equals("end"); event = nextDocument()) {
            if (event.has("line")) {
                reader.accept(ApiReply.of(event.path("line"), type));
            }
        }
    }

    @Override
    public void close() {
        try {
            body.close();
        } catch (IOException e) {
            // Nothing more is wanted from it.
        }
    }
}
