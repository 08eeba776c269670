package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.Providers.URL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Providers;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One renewal of a secret runs at a time in a fleet, against a provider that punishes a second. */
@Tag("long")
class FleetRenewalIT extends FleetCase {
    private static final int SANDBOXES = 50;

    @Test
    void fiftySandboxesOnTwoHostsThatMeetAnExpiredTokenAtOnceCauseOneRenewal(Internet internet) {
        Providers providers = internet.providers().reset();
        ash.api().putJson("/secrets/login", providers.newSecret()).expect(200);
        providers.setLifetime(1);
        Instant expiry = Instant.parse(birch.api()
                .post("/secrets/login/renew")
                .expect(200)
                .json()
                .path("tokenExpiresAt")
                .asText());
        providers.setLifetime(3600);
        providers.delayReplies(3000);

        var network = Map.of("allow", List.of(Providers.HOST), "secrets", List.of("login"));
        var body = Map.of("memoryMib", 192, "network", network);
        // Placement prefers the hosts that have the template's snapshot.
        List.of(ash, birch)
                .forEach(host -> fleet.createOn(host, host.api(), body).delete());
        LabFleet.setDraining(ash, cedar, true);
        List<LabSandbox> sandboxes =
                Stream.generate(() -> ash.api().create(body)).limit(SANDBOXES).toList();
        assertThat(sandboxes.stream().map(fleet::ownerOf).distinct()).containsExactlyInAnyOrder(ash, birch);
        assertThat(Instant.now()).isAfter(expiry);

        String script = "curl -sS '%1$s/barrier?count=%2$d' %1$s/api/echo >/tmp/part 2>&1; mv /tmp/part /tmp/reply"
                .formatted(URL, SANDBOXES);
        sandboxes.forEach(sandbox -> sandbox.start("sh", "-c", script));
        eventually().atMost(Deadlines.BOOT).until(() -> providers.calls() > 1);
        for (LabSandbox sandbox : sandboxes) {
            assertThat(sandbox.sh("timeout 50 sh -c 'until [ -e /tmp/reply ]; do sleep 1; done'; cat /tmp/reply"))
                    .contains("\"valid\":true");
        }
        assertThat(providers.calls()).isEqualTo(2);
    }

    @Test
    void anotherHostTakesOverARenewalFromOneThatWasKilled(Internet internet) {
        Providers providers = internet.providers().reset();
        ash.api().putJson("/secrets/taken", providers.newSecret()).expect(200);
        providers.setFault("stall");
        CompletableFuture<?> lost = renewAt(birch);
        eventually().until(() -> providers.calls() == 1);
        providers.setFault("");
        CompletableFuture<?> waiting = renewAt(ash);
        birch.server().kill();

        waiting.join();
        assertThat(lost).isCompletedExceptionally();
        assertThat(birch.seenBy(ash).path("state").asText()).isEqualTo("lost");
        assertThat(providers.accessTokens()).hasSize(1);
        assertThat(cedar.api().get("/secrets/taken").json().path("renewedAt").isTextual())
                .isTrue();
    }

    private static CompletableFuture<?> renewAt(LabHost host) {
        return CompletableFuture.runAsync(
                () -> host.api().post("/secrets/taken/renew").expect(200), Thread::startVirtualThread);
    }
}
