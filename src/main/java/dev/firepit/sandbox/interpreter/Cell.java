package dev.firepit.sandbox.interpreter;

import dev.firepit.base.error.FirepitException;
import java.util.Map;
import java.util.Optional;

/**
 * A piece of code for the interpreter to run.
 *
 * @param context the context to run in, or empty for the language's default context
 * @param language Python if absent
 * @param env variables that override the sandbox's, until the context's next cell
 */
public record Cell(String code, Optional<String> context, Optional<String> language, Map<String, String> env) {
    public Cell {
        env = Map.copyOf(env);
        if (context.isPresent() && language.isPresent()) {
            throw FirepitException.invalid("language", "a context has its own; name only one of the two");
        }
    }
}
