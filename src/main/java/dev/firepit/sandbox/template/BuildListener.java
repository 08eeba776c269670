package dev.firepit.sandbox.template;

import dev.firepit.base.host.Ids;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Connects a VM that builds or starts a template to the build's logs and to its cancellation.
 *
 * @param egressLog the id under which the gateway logs its decisions
 * @param output takes each line that its commands print
 * @param stop once this is complete, every call to the guest fails
 */
public record BuildListener(String egressLog, Consumer<String> output, CompletableFuture<?> stop) {
    static BuildListener none() {
        return new BuildListener(Ids.next(), _ -> {}, new CompletableFuture<>());
    }
}
