package dev.firepit.app.cli.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.http.api.history.CommandDocument;
import dev.firepit.http.api.history.HistoryDocument;
import dev.firepit.http.api.history.HistoryDocument.FileChangeDocument;
import dev.firepit.http.api.network.EgressDocument;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a line of a history for a terminal. What a client or a guest chose comes last, so it can't pose as a fact. */
final class HistoryText {
    private HistoryText() {}

    static String of(HistoryDocument line) {
        String by = line.cause().inWords();
        String text = "[%s]".formatted(by);
        if (line.command() != null) {
            text = describe(line.command(), by);
        } else if (line.file() != null) {
            text = describe(line.file(), by);
        } else if (line.network() != null) {
            text = describe(line.network(), by);
        } else if (line.event() != null) {
            text = join(" ", text, line.event().kind(), line.event().detail());
        }
        return Printer.escapeControls("%s %-7s %s".formatted(TextTable.time(line.time()), line.type(), text));
    }

    private static String describe(CommandDocument command, String by) {
        Long millis = command.durationMillis();
        String facts = join(
                ", ",
                by + " via " + command.via(),
                outcome(command),
                millis == null ? null : String.format(Locale.ROOT, "%.2fs", millis / 1000.0),
                "as " + quote(command.user()) + (command.cwd() == null ? "" : " in " + quote(command.cwd())));
        String text = command.argv() == null ? requireNonNullElse(command.code(), "") : quote(command.argv());
        return "[%s] %s%s".formatted(facts, text, command.truncated() ? "…" : "");
    }

    private static String outcome(CommandDocument command) {
        return join(
                " ",
                command.exitCode() == null ? command.state().replace('_', ' ') : "exit " + command.exitCode(),
                command.timedOut() ? "(timed out)" : null,
                command.oomKilled() ? "(out of memory)" : null,
                command.error() == null ? null : "(%s)".formatted(quote(command.error())));
    }

    private static String describe(FileChangeDocument file, String by) {
        String facts = join(
                ", ",
                by + " via " + file.via(),
                file.state().equals("ended") ? null : file.state(),
                file.error() == null ? null : "failed (%s)".formatted(file.error()),
                file.size() == null ? null : file.size() + " bytes",
                file.count() == null ? null : file.count() + " files",
                "as " + quote(file.user()));
        return join(
                " ",
                "[%s]".formatted(facts),
                file.action(),
                quote(file.path()),
                file.to() == null ? null : quote(file.to()));
    }

    private static String describe(EgressDocument flow, String by) {
        String facts = join(", ", by, flow.decision(), Objects.toString(flow.status(), null));
        String target =
                flow.host() + (flow.port() == null ? "" : ":" + flow.port()) + requireNonNullElse(flow.path(), "");
        return join(" ", "[%s]".formatted(facts), flow.protocol(), flow.method(), target);
    }

    private static String quote(List<String> words) {
        return words.stream().map(HistoryText::quote).collect(Collectors.joining(" "));
    }

    /** Quotes a word as for a shell, so that its bounds show. */
    private static String quote(String word) {
        return word.matches("[\\w@%+=:./-]+") ? word : "'" + word.replace("'", "'\"'\"'") + "'";
    }

    private static String join(String separator, @Nullable String... parts) {
        return Stream.of(parts).filter(Objects::nonNull).collect(Collectors.joining(separator));
    }
}
