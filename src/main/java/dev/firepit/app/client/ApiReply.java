package dev.firepit.app.client;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;

/**
 * A document from the server, both as a record and as it was sent.
 *
 * @param json what {@code --json} prints, so that the fields of a newer server aren't lost
 * @param version the reply's {@code ETag}, if it has one
 */
public record ApiReply<T>(T document, JsonNode json, Optional<String> version) {
    static <T> ApiReply<T> of(JsonNode json, Class<T> type) {
        return new ApiReply<>(ClientJson.bind(json, type), json, Optional.empty());
    }

    /** Wraps a document that was made without a server, so that it prints as the server's would. */
    public static <T> ApiReply<T> local(T document) {
        return new ApiReply<>(document, ClientJson.tree(requireNonNull(document)), Optional.empty());
    }

    public static <T> List<T> documents(List<ApiReply<T>> replies) {
        return replies.stream().map(ApiReply::document).toList();
    }

    /** The items of a list reply, each with its own part of the JSON. */
    public <I> List<ApiReply<I>> items(Class<I> type) {
        return json.path("items").valueStream().map(item -> of(item, type)).toList();
    }

    public String prettyJson() {
        return json.toPrettyString();
    }

    public String compactJson() {
        return json.toString();
    }
}
