package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.lab.CommandResult;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs the project's playbooks against one machine, over SSH. */
record Playbook(EmulatedHost machine, Map<String, Object> variables) {
    Playbook(EmulatedHost machine) {
        this(
                machine,
                Map.of(
                        "firepit_allow_emulation",
                        BuiltArtifacts.firecracker().isEmpty(),
                        "firepit_settings",
                        BuiltArtifacts.settings()));
    }

    Playbook with(String name, Object value) {
        var all = new HashMap<>(variables);
        all.put(name, value);
        return new Playbook(machine, all);
    }

    Playbook withSetting(String key, Object value) {
        var all = new HashMap<Object, Object>((Map<?, ?>) variables.get("firepit_settings"));
        all.put(key, value);
        return with("firepit_settings", all);
    }

    CommandResult run(String... arguments) throws IOException {
        var host = new HashMap<>(variables);
        host.put("ansible_host", "127.0.0.1");
        host.put("ansible_ssh_common_args", String.join(" ", machine.sshOptions()));
        host.put("ansible_control_path_dir", machine.file("sockets"));
        String inventory = machine.file("inventory.json");
        new ObjectMapper().writeValue(new File(inventory), Map.of("firepit", Map.of("hosts", Map.of("lab", host))));
        var argv = new ArrayList<>(List.of("ansible-playbook", "--timeout", "120", "--inventory", inventory));
        argv.addAll(List.of(arguments));
        CommandResult run = CommandResult.of(
                new ProcessBuilder(argv).directory(new File("ansible")),
                new byte[0],
                EmulatedHost.TIMEOUT.multipliedBy(2));
        Files.writeString(
                Path.of("target/ansible.log"), run.stdout(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return run;
    }

    /** Returns how many tasks changed something, or would have. */
    int changes(String... arguments) throws IOException {
        CommandResult run = run(arguments);
        assertThat(run.exitCode()).as("%s%s", run.stdout(), run.stderr()).isZero();
        return Integer.parseInt(run.stdout().replaceFirst("(?s).*PLAY RECAP.* changed=(\\d+).*", "$1"));
    }

    void assertStopsUnchanged(String reason) throws IOException {
        assertThat(run("site.yml").stdout()).contains(reason).containsPattern("changed=0 .* failed=1 ");
    }
}
