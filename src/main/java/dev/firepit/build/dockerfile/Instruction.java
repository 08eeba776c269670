package dev.firepit.build.dockerfile;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One instruction, with its continued lines joined. Nothing in it is expanded yet.
 *
 * @param line where it begins, counting from 1
 * @param keyword in upper case
 * @param flags each {@code --name=value} before the arguments, without its quotes, with all of its values
 */
public record Instruction(
        int line, String keyword, Map<String, List<String>> flags, String arguments, List<HereDocument> documents) {
    private static final int MAX_SUMMARY_LENGTH = 200;
    private static final int MAX_PARTS = 100;

    /**
     * Lines that follow an instruction and belong to it.
     *
     * @param marker the word that introduced it, such as {@code <<-"EOF"}
     * @param body without the leading tabs, if the marker says so
     * @param expands false if the name was quoted
     */
    public record HereDocument(String marker, String name, String body, boolean expands) {}

    /** The arguments, if they are written as a JSON array of strings. */
    public Optional<List<String>> array() {
        return arrayIn(arguments);
    }

    public static Optional<List<String>> arrayIn(String text) {
        if (!text.startsWith("[")) {
            return Optional.empty();
        }
        try {
            JsonNode array = StoredJson.MAPPER
                    .reader()
                    .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .readTree(text);
            return array.valueStream().allMatch(JsonNode::isTextual)
                    ? Optional.of(array.valueStream().map(JsonNode::asText).toList())
                    : Optional.empty();
        } catch (JsonProcessingException e) {
            // It isn't JSON. A shell's test command also begins with a bracket.
            return Optional.empty();
        }
    }

    public Optional<String> flag(String name) {
        return flagValues(name).stream().findFirst();
    }

    List<String> flagValues(String name) {
        return flags.getOrDefault(name, List.of());
    }

    /** Reads a flag that is true or false. Without a value it is true. */
    boolean isOn(String name, boolean ifAbsent) {
        return flag(name).map(value -> !value.equalsIgnoreCase("false")).orElse(ifAbsent);
    }

    /** The arguments, followed by each here-document and the line that ends it. */
    String withDocuments() {
        var text = new StringBuilder(arguments);
        documents.forEach(document -> text.append('\n').append(document.body).append(document.name));
        return text.toString();
    }

    /** Names it in the build's log and in a failure. A trigger is an instruction from an ONBUILD of the base. */
    String title(boolean isTrigger) {
        return "line %d, %s%s".formatted(line, isTrigger ? "ONBUILD " : "", summary());
    }

    /** The instruction on one line of bounded length, for the build log. */
    public String summary() {
        String options = flags.entrySet().stream()
                .flatMap(flag -> flag.getValue().stream()
                        .map(value -> " --" + flag.getKey() + (value.isEmpty() ? "" : "=" + value)))
                .collect(Collectors.joining());
        String text = (keyword + options + " " + arguments).replaceAll("\\s+", " ");
        return text.length() <= MAX_SUMMARY_LENGTH ? text : text.substring(0, MAX_SUMMARY_LENGTH) + "…";
    }

    public FirepitException refuse(String problem) {
        return refuse(line, problem);
    }

    /** Limits the number of flags, names or here-documents, since each can cost as much to process as a whole file. */
    static void checkCount(int line, int count, String parts) {
        if (count > MAX_PARTS) {
            throw refuse(line, "an instruction may have %d %s at most; split it".formatted(MAX_PARTS, parts));
        }
    }

    static FirepitException refuse(int line, String problem) {
        return FirepitException.invalid("dockerfile", "line %d: %s".formatted(line, problem));
    }
}
