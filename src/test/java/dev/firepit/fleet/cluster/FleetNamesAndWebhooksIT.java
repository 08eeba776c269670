package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.WebhookReceiver;
import dev.firepit.lab.WebhookReceiver.Received;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Names and webhooks that are made at one host and used at another. */
@Tag("long")
class FleetNamesAndWebhooksIT extends FleetCase {
    @Test
    void aNameLeadsToItsSandboxFromEveryHost() {
        LabSandbox sandbox = fleet.createOn(cedar, ash.api(), Map.of("name", "web"));
        for (LabHost host : fleet.hosts()) {
            assertThat(host.api().sandbox("web").sh("hostname").strip()).isEqualTo(sandbox.id());
        }
        birch.api().post("/sandboxes", Map.of("name", "web")).problem(409, "name_taken");
        assertThat(birch.api()
                        .sandbox("web")
                        .fork(Map.of())
                        .getFirst()
                        .get()
                        .path("name")
                        .asText())
                .isEqualTo("web-1");
        ash.api().patch("/sandboxes/web-1", Map.of("name", "web")).problem(409, "name_taken");
        ash.api()
                .patch("/sandboxes/web-1", Map.of("name", "copy", "labels", Map.of("a", "b")))
                .expect(200);
        assertThat(birch.api().items("/sandboxes?label=a=b"))
                .map(item -> item.path("name").asText())
                .containsExactly("copy");
    }

    @Test
    void eachEventIsSentByOneHostAndAnotherTakesOverFromOneThatDies(Internet internet) {
        try (var receiver = new WebhookReceiver(internet);
                var tenant = receiver.newTenant(ash.api())) {
            LabClient api = tenant.api();
            JsonNode made = api.post("/webhooks", Map.of("url", receiver.url("/hook")))
                    .expect(201)
                    .json();
            String webhook = "/webhooks/" + made.path("id").asText();
            LabSandbox sandbox = fleet.createOn(ash, api, Map.of());
            sandbox.suspend();
            receiver.await("/hook", 2);
            IntStream.range(0, 30)
                    .parallel()
                    .forEach(step -> fleet.host(step % 3)
                            .api()
                            .withKey(api.key())
                            .patch(sandbox.path(""), Map.of("labels", Map.of("step", "" + step)))
                            .expect(200));
            eventually()
                    .until(() ->
                            api.items(webhook + "/deliveries?state=delivered").size() == 32);
            List<Received> got = receiver.at("/hook");
            assertThat(got)
                    .map(request -> request.json().at("/data/number").asInt())
                    .isEqualTo(IntStream.rangeClosed(1, 32).boxed().toList());
            WebhookReceiver.verify(made.path("secret").asText(), got).succeeded();
            assertThat(api.send(api.requestAtRoot("GET", "/events/sandboxes?offset=30", ""))
                            .expect(200)
                            .json())
                    .hasSize(2);

            receiver.hold("/hook");
            sandbox.delete();
            String from = receiver.await("/hook", 33).getLast().from();
            LabHost sender = fleet.hosts().stream()
                    .filter(host -> host.address().equals(from))
                    .findFirst()
                    .orElseThrow();
            sender.server().kill();
            receiver.answer("/hook", 410);
            eventually().atMost(Deadlines.BOOT).until(() -> receiver.at("/hook").size() == 34);
            assertThat(receiver.at("/hook").getLast().type()).isEqualTo("deleted");
            fleet.restore();
            eventually().until(() -> !api.get(webhook).json().path("enabled").asBoolean());
            receiver.answer("/hook", 200);
            api.patch(webhook, Map.of("enabled", true)).expect(200);
            assertThat(api.post(webhook + "/retry").json().path("retried").asInt())
                    .isEqualTo(1);
            eventually()
                    .until(() ->
                            api.items(webhook + "/deliveries?state=delivered").size() == 33);
        }
    }
}
