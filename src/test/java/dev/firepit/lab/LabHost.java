package dev.firepit.lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One host of a {@link LabFleet}: a server on a machine of its own. */
public final class LabHost {
    private final String name;
    private final LabMachine machine;
    private final LabServer server;
    private @Nullable String id;

    LabHost(String name, LabMachine machine, Map<String, String> settings) {
        this.name = name;
        this.machine = machine;
        server = LabServer.unstarted(settings);
        server.moveTo(machine);
        server.set("FIREPIT_LISTEN", machine.address() + ":7480");
    }

    static JsonNode documentOf(LabClient api, String name) {
        List<JsonNode> hosts = api.items("/hosts");
        return hosts.stream()
                .filter(host -> host.path("name").asText().equals(name))
                .findFirst()
                .orElseThrow(() -> new AssertionError(name + " isn't among " + hosts));
    }

    void start() {
        server.startIfDown();
        if (id == null) {
            id = seenBy(this).path("id").asText();
        }
    }

    public String id() {
        return Objects.requireNonNull(id, "it has never started");
    }

    public String address() {
        return machine.address();
    }

    LabMachine machine() {
        return machine;
    }

    public LabServer server() {
        return server;
    }

    public LabClient api() {
        return server.api();
    }

    /** The same sandbox, called through this host. */
    public LabSandbox reach(LabSandbox sandbox) {
        return api().withKey(sandbox.api().key()).sandbox(sandbox.id());
    }

    public StateRecorder reach(StateRecorder recorder) {
        return recorder.in(reach(recorder.sandbox()));
    }

    /** This host's entry in the other host's list of hosts. */
    public JsonNode seenBy(LabHost other) {
        return documentOf(other.api(), name);
    }

    /** Whether its firewall has dropped a packet since the fleet's network was last healed. */
    public boolean hasDropped() {
        return machine.hasDropped();
    }

    @Override
    public String toString() {
        return name;
    }
}
