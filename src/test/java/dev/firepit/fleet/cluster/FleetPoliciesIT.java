package dev.firepit.fleet.cluster;

import static dev.firepit.lab.SecretProbe.headerRules;
import static dev.firepit.lab.SecretProbe.put;
import static dev.firepit.lab.SecretProbe.sentBy;
import static dev.firepit.lab.SecretProbe.updateAsE2b;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabAgent;
import dev.firepit.lab.LabApprovals;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Network policies and secrets that are changed at one host and used at another. */
class FleetPoliciesIT extends FleetCase {
    @Test
    void aSecretThatIsDeletedAtOneHostIsRevokedAtAll(Internet internet) {
        try (var tenant = LabTenant.make(ash.api())) {
            LabClient atBirch = birch.api().withKey(tenant.api().key());
            LabSandbox sandbox = fleet.createOn(cedar, atBirch, Map.of());
            updateAsE2b(sandbox, headerRules(Map.of("x-rule", "${e2b.secrets.x-token}")));
            put(tenant.api(), "x-token", "first");
            atBirch.post(sandbox.path("/network/add"), Map.of("secrets", List.of("x-token")))
                    .expect(200);
            assertThat(sentBy(sandbox, internet, "x-")).isEqualTo(Map.of("x-token", "first", "x-rule", "first"));

            tenant.api().delete("/secrets/x-token").expect(204);
            put(atBirch, "x-token", "second");
            assertThat(sentBy(sandbox, internet, "x-")).isEmpty();
        }
    }

    @Test
    void aRequestThatOneHostHoldsIsSeenAndAnsweredAtOthers(Internet internet) {
        LabSandbox sandbox = fleet.createOn(cedar, ash.api(), Map.of("network", Map.of("ask", List.of("a.test"))));
        var approvals = new LabApprovals(sandbox);
        internet.takeEvents();
        LabApprovals.Held held = approvals.curl("-d title=Bug http://a.test/issues");
        assertThat(birch.api().get(held.path()).expect(200).json()).isEqualTo(held.approval());

        birch.api()
                .post(held.path(), Map.of("decision", "allow", "always", true))
                .expect(200);
        assertThat(held.result()).contains(" 200 ");
        assertThat(internet.takeRequests()).containsExactly("POST a.test/issues");
        assertThat(approvals.events(held).getLast()).startsWith("approval_allowed");
        ash.api().post(held.path(), Map.of("decision", "deny")).problem(404, "approval_not_found");
    }

    @Test
    void aPreviewLinkWorksAndIsRevokedThroughOtherHosts() {
        LabSandbox sandbox = fleet.createOn(cedar, ash.api(), Map.of());
        JsonNode link =
                ash.api().post(sandbox.path("/ports/8000/links")).expect(201).json();
        String url = link.path("url").asText();
        String viaBirch = "::" + birch.server().url().getAuthority();
        String[] visit = {"curl", "-sSL", "-b", "/dev/null", "--connect-to", viaBirch, url};

        assertThat(CommandResult.of(visit).succeeded().stdout()).contains("port is not open");
        birch.api().delete(sandbox.path("/links/" + link.path("id").asText())).expect(204);
        assertThat(CommandResult.of(visit).succeeded().stdout()).contains("has been revoked");
    }

    @Test
    void aVersionFromOneHostHoldsAtAnother() {
        try (var sandbox = fleet.createOn(cedar, ash.api(), Map.of());
                var agent = LabAgent.make(ash.api(), Map.of())) {
            for (String path : List.of(sandbox.path("/network"), agent.policyPath())) {
                String version = ash.api().get(path).expect(200).header("ETag");
                var request = birch.api()
                        .request("PUT", path, Map.of("allow", List.of("a.test:22")))
                        .header("If-Match", version);
                birch.api().send(request).expect(200);
                birch.api().send(request).problem(412, "precondition_failed");
            }
            assertThat(cedar.api().items("/keys"))
                    .filteredOn(key -> key.path("id").asText().equals(agent.id()))
                    .map(key -> key.at("/network/allow/0").asText())
                    .containsExactly("a.test:22");
        }
    }
}
