package dev.firepit.base.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** A server that a client started, in a session of its own so that the client's Ctrl-C doesn't reach it. */
public final class BackgroundServer {
    private final Process process;
    private final Path log;
    private int linesSeen;

    private BackgroundServer(Process process, Path log) {
        this.process = process;
        this.log = log;
    }

    /** Starts a server with this process's environment, except for the variables in {@code withheld}. */
    public static BackgroundServer start(DataFolder data, Set<String> withheld) {
        var argv = new ArrayList<>(List.of(Subprocess.require("setsid").toString()));
        argv.addAll(thisProgram());
        argv.addAll(List.of("serve", "--until-idle"));
        var command = new ProcessBuilder(argv);
        command.environment().keySet().removeAll(withheld);
        try {
            Process process = command.redirectInput(new File("/dev/null"))
                    .redirectErrorStream(true)
                    .redirectOutput(data.serverLog().toFile())
                    .start();
            return new BackgroundServer(process, data.serverLog());
        } catch (IOException e) {
            throw FirepitException.couldNot("start a server", e);
        }
    }

    /** Returns the command line that starts this program. */
    public static List<String> thisProgram() {
        String launcher = System.getProperty("firepit.command");
        if (launcher != null) {
            return List.of(launcher);
        }
        String executable = ProcessHandle.current().info().command().orElseThrow();
        return executable.endsWith("/java")
                ? List.of(executable, "-jar", System.getProperty("java.class.path"))
                : List.of(executable);
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** The messages logged since the last call. */
    public List<String> newNotices() {
        List<String> lines = completeLines();
        List<String> fresh = lines.subList(Math.min(linesSeen, lines.size()), lines.size());
        linesSeen = lines.size();
        return fresh.stream()
                .filter(line -> line.matches("\\S+ \\S+ (INFO|WARN) .*"))
                .map(line -> line.split(" +", 4)[3])
                .toList();
    }

    /** Returns the line that says why it stopped, which warnings from its shutdown may follow, or else the last one. */
    public String lastLogLine() {
        List<String> lines = completeLines();
        return lines.reversed().stream()
                .filter(line -> line.startsWith("firepit: "))
                .map(line -> line.substring("firepit: ".length()))
                .findFirst()
                .orElse(lines.isEmpty() ? "it printed nothing" : lines.getLast());
    }

    private List<String> completeLines() {
        try {
            String text = new String(Files.readAllBytes(log), UTF_8);
            return text.substring(0, text.lastIndexOf('\n') + 1).lines().toList();
        } catch (IOException e) {
            return List.of();
        }
    }
}
