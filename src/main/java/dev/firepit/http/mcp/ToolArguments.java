package dev.firepit.http.mcp;

import dev.firepit.base.error.FirepitException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The arguments of one call, all of which have passed their parameters' checks. */
record ToolArguments(Map<String, Object> values) {
    /** A null counts as left out, which is how some models leave things out. */
    static ToolArguments check(List<ToolParameter> parameters, Map<String, Object> values) {
        List<String> names = parameters.stream().map(ToolParameter::name).toList();
        for (String name : values.keySet()) {
            if (!names.contains(name)) {
                throw FirepitException.invalid(
                        name,
                        "is no argument of this tool, which takes "
                                + (names.isEmpty() ? "none" : String.join(", ", names)));
            }
        }
        for (ToolParameter parameter : parameters) {
            Object value = values.get(parameter.name());
            if (value == null ? parameter.required() : !parameter.accepts().test(value)) {
                throw FirepitException.invalid(
                        parameter.name(), (value == null ? "is missing; give " : "must be ") + parameter.expected());
            }
        }
        return new ToolArguments(values);
    }

    String required(ToolParameter parameter) {
        return text(parameter).orElseThrow();
    }

    Optional<String> text(ToolParameter parameter) {
        return Optional.ofNullable((String) values.get(parameter.name()));
    }

    Optional<Integer> number(ToolParameter parameter) {
        return Optional.ofNullable((Integer) values.get(parameter.name()));
    }

    boolean flag(ToolParameter parameter) {
        return Boolean.TRUE.equals(values.get(parameter.name()));
    }
}
