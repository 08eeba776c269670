package dev.firepit.template;

import dev.firepit.host.Ids;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Who hears of a VM that works on a template.
 *
 * @param egressLog the id under which the gateway logs its decisions
 * @param output takes each line that its commands print
 * @param stop once this is complete, every call to the guest fails
 */
public record Audience(String egressLog, Consumer<String> output, CompletableFuture<?> stop) {
    static Audience none() {
        return new Audience(Ids.next(), _ -> {}, new CompletableFuture<>());
    }
}
