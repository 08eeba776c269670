package dev.firepit.app.cli.exec;

import dev.firepit.base.host.Terminal;
import dev.firepit.http.api.process.Command;
import dev.firepit.http.api.process.TerminalSize;

/**
 * A command to start in a sandbox, and how it is tied to this process.
 *
 * @param input whether standard input is forwarded
 * @param tty whether the command has a terminal, whose size follows ours
 * @param raw whether that terminal takes over ours, Ctrl-C included
 */
record Invocation(Command request, boolean input, boolean tty, boolean raw) {
    static TerminalSize windowSize() {
        var size = Terminal.size().orElse(new Terminal.Size(80, 24));
        return new TerminalSize(size.cols(), size.rows());
    }
}
