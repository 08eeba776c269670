package dev.firepit.app.cli.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads a secret from standard input, never from an argument, which other users and the shell's history would see. */
public final class SecretInput {
    private static final int MAX_BYTES = 64 * 1024;
    private static final int CTRL_C = 3;
    private static final int CTRL_D = 4;
    private static final int BACKSPACE = 127;

    private SecretInput() {}

    public static String read() {
        if (!StandardStreams.isInputOpen()) {
            throw FirepitException.invalid("value", "standard input is closed; pipe the secret into it");
        }
        try {
            return Terminal.isInput()
                    ? prompt(StandardStreams.input())
                    : new String(StandardStreams.input().readNBytes(MAX_BYTES), UTF_8).replace("\ufeff", "");
        } catch (IOException e) {
            throw LocalFileError.couldNot("read the secret", e);
        }
    }

    /** Reads a second secret, when standard input holds the first. */
    static String readFile(Path file) {
        try (InputStream content = Files.newInputStream(file)) {
            return new String(content.readNBytes(MAX_BYTES), UTF_8).replace("\ufeff", "");
        } catch (IOException e) {
            throw LocalFileError.couldNot("read " + file, e);
        }
    }

    private static String prompt(InputStream keys) throws IOException {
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
