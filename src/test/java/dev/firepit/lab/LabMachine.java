package dev.firepit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Stream;

/** A network namespace that plays one machine of a fleet, with a firewall that tests use to break its network. */
final class LabMachine implements AutoCloseable {
    private final String address;
    private final String switchLink;
    private final Process holder;

    LabMachine(String address, String switchLink) {
        this.address = address;
        this.switchLink = switchLink;
        try {
            holder = new ProcessBuilder("unshare", "--net", "sh", "-c", "echo unshared && exec cat").start();
            assertThat(holder.inputReader(UTF_8).readLine()).isEqualTo("unshared");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String address() {
        return address;
    }

    /** The name of its veth link at the switch's end. */
    String switchLink() {
        return switchLink;
    }

    long pid() {
        return holder.pid();
    }

    /** The command prefix that runs a program inside the namespace. */
    List<String> nsenterPrefix() {
        return List.of("nsenter", "--net", "--target", String.valueOf(pid()));
    }

    String run(String... command) {
        return CommandResult.of(Stream.concat(nsenterPrefix().stream(), Stream.of(command))
                        .toArray(String[]::new))
                .succeeded()
                .stdout();
    }

    /** Silently drops the packets that an nftables expression matches, on a hook such as {@code input}. */
    void drop(String hook, String match) {
        run(
                "nft",
                "table ip lab { chain %1$s { type filter hook %1$s priority 0; %2$s counter drop; }; }"
                        .formatted(hook, match));
    }

    boolean hasDropped() {
        return run("nft", "list table ip lab").matches("(?s).*counter packets [1-9].*");
    }

    void clearFirewall() {
        run("nft", "add table ip lab; delete table ip lab");
    }

    @Override
    public void close() {
        try {
            CommandResult.of("ip", "link", "delete", switchLink).succeeded();
        } finally {
            holder.destroyForcibly().onExit().join();
        }
    }
}
