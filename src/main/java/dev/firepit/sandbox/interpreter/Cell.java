package dev.firepit.sandbox.interpreter;

import dev.firepit.base.error.FirepitException;
import java.util.Map;
import java.util.Optional;

/**
 * Code to run.
 *
 * @param context without one, it runs in its language's default context
 * @param language Python if absent
 * @param env laid over the sandbox's variables, until the context's next cell
 */
public record Cell(String code, Optional<String> context, Optional<String> language, Map<String, String> env) {
    public Cell {
        env = Map.copyOf(env);
        if (context.isPresent() && language.isPresent()) {
            throw FirepitException.invalid("language", "a context has its own; name only one of the two");
        }
    }
}
