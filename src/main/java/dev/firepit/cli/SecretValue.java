package dev.firepit.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.FirepitException;
import dev.firepit.host.StandardStreams;
import dev.firepit.host.Terminal;
import java.io.IOException;
import java.io.InputStream;

/** Reads a secret from standard input, never from an argument, which other users and the shell's history would see. */
final class SecretValue {
    private static final int MOST_BYTES = 64 * 1024;
    private static final int CTRL_C = 3;
    private static final int CTRL_D = 4;
    private static final int BACKSPACE = 127;

    private SecretValue() {}

    static String read() {
        if (!StandardStreams.isInputOpen()) {
            throw FirepitException.invalid("value", "standard input is closed; pipe the secret into it");
        }
        try {
            return Terminal.isInput()
                    ? ask(StandardStreams.input())
                    : new String(StandardStreams.input().readNBytes(MOST_BYTES), UTF_8).replace("\ufeff", "");
        } catch (IOException e) {
            throw LocalFailure.couldNot("read the secret", e);
        }
    }

    private static String ask(InputStream keys) throws IOException {
        Terminal.makeRaw();
        System.err.print("The secret's value (not shown): ");
        try {
            var typed = new StringBuilder();
            for (int key = keys.read(); key >= 0 && key != '\r' && key != '\n' && key != CTRL_D; key = keys.read()) {
                if (key == CTRL_C) {
                    throw FirepitException.invalid("value", "cancelled; nothing was changed");
                } else if (key == BACKSPACE) {
                    typed.setLength(Math.max(0, typed.length() - 1));
                } else {
                    typed.append((char) key);
                }
            }
            return typed.toString();
        } finally {
            Terminal.restore();
            System.err.println();
        }
    }
}
