package dev.firepit.mcp;

import dev.firepit.error.FirepitException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The arguments of one call, all of which have passed their parameters' checks. */
record Arguments(Map<String, Object> values) {
    /** A null counts as left out, which is how some models leave things out. */
    static Arguments check(List<Parameter> parameters, Map<String, Object> values) {
        List<String> names = parameters.stream().map(Parameter::name).toList();
        for (String name : values.keySet()) {
            if (!names.contains(name)) {
                throw FirepitException.invalid(
                        name,
                        "is no argument of this tool, which takes "
                                + (names.isEmpty() ? "none" : String.join(", ", names)));
            }
        }
        for (Parameter parameter : parameters) {
            Object value = values.get(parameter.name());
            if (value == null ? parameter.required() : !parameter.accepts().test(value)) {
                throw FirepitException.invalid(
                        parameter.name(), (value == null ? "is missing; give " : "must be ") + parameter.wanted());
            }
        }
        return new Arguments(values);
    }

    String required(Parameter parameter) {
        return text(parameter).orElseThrow();
    }

    Optional<String> text(Parameter parameter) {
        return Optional.ofNullable((String) values.get(parameter.name()));
    }

    Optional<Integer> number(Parameter parameter) {
        return Optional.ofNullable((Integer) values.get(parameter.name()));
    }

    boolean flag(Parameter parameter) {
        return Boolean.TRUE.equals(values.get(parameter.name()));
    }
}
