package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Makes requests in a sandbox that wait for approval, and looks at how they end. */
public record LabApprovals(LabSandbox sandbox) {
    /** A curl that runs in the background. It prints the reply's body, then its status and its HTTP version. */
    public record Held(LabSandbox sandbox, String output, JsonNode approval) {
        public String id() {
            return approval.path("id").asText();
        }

        public String path() {
            return "/approvals/" + id();
        }

        /** Waits for curl to end, and returns what it printed, with its exit status last. */
        public String result() {
            return sandbox.sh("until grep -q exit= %s; do sleep 0.05; done; cat %1$s".formatted(output));
        }

        public String answer(String decision) {
            sandbox.api().post(path(), Map.of("decision", decision)).expect(200);
            return result();
        }
    }

    /** Returns once the request is listed. The arguments are read by the guest's shell. */
    public Held curl(String arguments) {
        int before = waiting().size();
        String output = "/tmp/" + UUID.randomUUID();
        sandbox.start(
                "sh",
                "-c",
                "{ curl -sS -w ' %%{http_code} HTTP/%%{http_version} ' %s; echo exit=$?; } >%s 2>&1"
                        .formatted(arguments, output));
        return new Held(
                sandbox,
                output,
                eventually().until(this::waiting, now -> now.size() > before).getLast());
    }

    public List<JsonNode> waiting() {
        return sandbox.api().items("/approvals?sandbox=" + sandbox.id());
    }

    /** Waits for the approval's last event, and returns each of its events as its kind and detail. */
    public List<String> events(Held held) {
        return eventually()
                .until(
                        () -> sandbox.api().items("/events?limit=1000").stream()
                                .filter(event ->
                                        event.at("/details/approval").asText().equals(held.id()))
                                .map(event -> event.path("kind").asText() + " "
                                        + event.path("detail").asText())
                                .toList(),
                        events -> events.size() > 1);
    }
}
