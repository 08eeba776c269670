package dev.firepit.app.cli.exec;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.host.Terminal;

/**
 * A command to start in a sandbox, and how it is tied to this process.
 *
 * @param input whether standard input is forwarded
 * @param tty whether the command has a terminal, whose size follows ours
 * @param raw whether that terminal takes over ours, Ctrl-C included
 */
record Invocation(ObjectNode request, boolean input, boolean tty, boolean raw) {
    static void addTerminal(ObjectNode request) {
        request.set("pty", windowSize());
        // Not our own TERM, which the guest may have no description of.
        request.withObjectProperty("env").putIfAbsent("TERM", request.textNode("xterm-256color"));
    }

    static ObjectNode windowSize() {
        var size = Terminal.size().orElse(new Terminal.Size(80, 24));
        return ApiClient.object().put("cols", size.cols()).put("rows", size.rows());
    }
}
