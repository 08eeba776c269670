package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.agent.Guest;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Boots a guest's systemd, and tells how far it has come. */
final class GuestSystemd {
    /** What {@code systemctl is-system-running} prints once ordinary units may start, and once they all have. */
    static final Set<String> BASIC = Set.of("starting", "running", "degraded");

    static final Set<String> BOOTED = Set.of("running", "degraded");

    static final List<String> ASK_STATE = List.of("systemctl", "is-system-running");

    private static final List<String> PROGRAMS = List.of("/usr/lib/systemd/systemd", "/lib/systemd/systemd");

    /** These would take over what the agent sets up: the console, /tmp on the disk, the machine id and the network. */
    private static final List<String> MASKED = List.of(
            "getty.target",
            "console-getty.service",
            "tmp.mount",
            "systemd-machine-id-commit.service",
            "systemd-networkd.service",
            "systemd-networkd.socket",
            "systemd-networkd-wait-online.service",
            "NetworkManager.service",
            "NetworkManager-wait-online.service");

    private GuestSystemd() {}

    static void start(Guest guest) {
        String program = PROGRAMS.stream()
                .filter(path -> guest.files().find(CommandDefaults.ROOT, path).isPresent())
                .findFirst()
                .orElseThrow(() -> new FirepitException(
                        BUILD_FAILED, "the disk has no systemd; install it, or build without systemd (--no-systemd)"));
        var argv = new ArrayList<>(List.of(program, "systemd.show_status=no"));
        MASKED.forEach(unit -> argv.add("systemd.mask=" + unit));
        // Services get the variables that make programs trust the CA, as commands do.
        CommandDefaults.OF_BASE
                .environment(List.of())
                .forEach((name, value) -> argv.add("systemd.setenv=" + name + "=" + value));
        guest.startSystemd(argv);
    }
}
