package dev.firepit.egress.webhook;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.WebhookReceiver;
import dev.firepit.lab.WebhookReceiver.Received;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Deliveries across a kill of the server, and at the ends of their attempts and their backlog. */
@ExtendWith(Lab.class)
@Tag("long")
class WebhookRestartIT {
    private static final Map<String, String> SETTINGS = Map.of(
            "FIREPIT_POOL_MAX", "0",
            "FIREPIT_EVENTS_KEPT", "1",
            "FIREPIT_WEBHOOKS_ATTEMPTS", "3",
            "FIREPIT_WEBHOOKS_RETRY_SECONDS", "1",
            "FIREPIT_WEBHOOKS_TIMEOUT_SECONDS", "3600",
            "FIREPIT_WEBHOOKS_BACKLOG", "3");

    @Test
    void deliveriesOutliveAKillAndTheirEventsButNotTheirBounds(Internet internet) {
        try (var receiver = new WebhookReceiver(internet);
                var server = LabServer.start(SETTINGS);
                var tenant = receiver.newTenant(server.api())) {
            LabClient api = tenant.api();
            receiver.hold("/hook");
            JsonNode made = api.post("/webhooks", Map.of("url", receiver.url("/hook")))
                    .expect(201)
                    .json();
            String webhook = "/webhooks/" + made.path("id").asText();
            LabSandbox sandbox = api.create();
            sandbox.pause();
            sandbox.resume();
            receiver.await("/hook", 1);
            eventually().until(() -> api.items("/events").size() == 1);

            server.kill();
            receiver.answer("/hook", 200);
            server.restart();
            List<Received> got = receiver.await("/hook", 4);
            assertThat(got).map(Received::type).containsExactly("created", "created", "paused", "running");
            assertThat(got.get(1).headers().get("webhook-id"))
                    .isEqualTo(got.getFirst().headers().get("webhook-id"));
            WebhookReceiver.verify(made.path("secret").asText(), got.subList(1, 4))
                    .succeeded();

            receiver.answer("/hook", 500);
            sandbox.pause();
            eventually().until(() -> api.get(webhook).json().path("failed").asInt() == 1);
            List<Received> attempts = receiver.at("/hook").subList(4, 7);
            assertThat(attempts.get(1).time()).isAfter(attempts.get(0).time().plusSeconds(1));
            assertThat(attempts.get(2).time()).isAfter(attempts.get(1).time().plusSeconds(4));
            assertThat(receiver.at("/hook")).hasSize(7);

            receiver.answer("/hook", 200);
            sandbox.resume();
            sandbox.pause();
            sandbox.delete();
            eventually().until(() -> api.get(webhook).json().path("dropped").asInt() == 1);
            eventually().until(() -> api.items(webhook + "/deliveries").size() == 1);
        }
    }
}
