package dev.firepit.egress.gateway;

import static dev.firepit.lab.SecretProbe.headerRules;
import static dev.firepit.lab.SecretProbe.put;
import static dev.firepit.lab.SecretProbe.updateAsE2b;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabAgent;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.SecretProbe;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Deleting a secret revokes its grants, and a later secret of the same name doesn't inherit them. */
@ExtendWith(Lab.class)
@Tag("heavy")
class SecretRevocationIT {
    private static final Map<String, ?> BOTH =
            Map.of("allow", List.of("a.test"), "secrets", List.of("x-gone", "x-kept"));
    private static final Map<String, String> ONLY_KEPT = Map.of("x-kept", "kept");

    private final Internet internet;
    private final LabTenant tenant;
    private final LabClient api;

    SecretRevocationIT(Internet internet) {
        this.internet = internet;
        tenant = LabTenant.make(internet.server().api());
        api = tenant.api();
        put(api, "x-gone", "first");
        put(api, "x-kept", "kept");
    }

    @AfterEach
    void deleteTheTenant() {
        tenant.close();
    }

    private Map<String, String> sentBy(LabSandbox sandbox) {
        return SecretProbe.sentBy(sandbox, internet, "x-");
    }

    private void deleteAndMakeAgain(String name) {
        api.delete("/secrets/" + name).expect(204);
        put(api, name, "second");
    }

    @Test
    void aDeletedSecretStaysRevokedAcrossRollbackAndForkUntilGrantedAgain() {
        LabSandbox sandbox = api.create(Map.of("network", BOTH));
        put(api, "x-gone", "replaced");
        assertThat(sentBy(sandbox)).isEqualTo(Map.of("x-gone", "replaced", "x-kept", "kept"));
        String granted = sandbox.checkpoint(Map.of());

        api.delete("/secrets/x-gone").expect(204);
        api.putJson(sandbox.path("/network"), sandbox.get().path("network")).expect(200);
        put(api, "x-gone", "again");
        api.post(sandbox.path("/network/add"), BOTH).expect(200);
        assertThat(sentBy(sandbox)).containsEntry("x-gone", "again");

        deleteAndMakeAgain("x-gone");
        assertThat(sentBy(sandbox)).isEqualTo(ONLY_KEPT);
        sandbox.rollBack(Map.of("checkpoint", granted));
        assertThat(sentBy(sandbox.fork(Map.of()).getFirst())).isEqualTo(ONLY_KEPT);
        assertThat(sandbox.get().at("/network/secrets")).hasToString("[\"x-kept\"]");
    }

    @Test
    void anAgentsKeyKeepsWorkingWithoutADeletedSecret() {
        var agent = LabAgent.make(api, BOTH);
        LabSandbox earlier = agent.create();
        api.delete("/secrets/x-gone").expect(204);
        agent.create().delete();

        put(api, "x-gone", "second");
        assertThat(sentBy(agent.create())).isEqualTo(ONLY_KEPT);
        assertThat(sentBy(earlier)).isEqualTo(ONLY_KEPT);
        assertThat(api.get("/keys").text()).contains("x-kept").doesNotContain("x-gone");
        assertThat(agent.call("list_sandboxes", Map.of()).toString())
                .contains("x-kept")
                .doesNotContain("x-gone");
    }

    @Test
    void aHeaderRuleWaitsForItsSecretButIgnoresARecreatedOne() {
        LabSandbox sandbox = api.create();
        updateAsE2b(
                sandbox, headerRules(Map.of("x-rule", "${e2b.secrets.x-gone}", "x-early", "${e2b.secrets.x-later}")));
        put(api, "x-later", "later");
        assertThat(sentBy(sandbox)).isEqualTo(Map.of("x-rule", "first", "x-early", "later"));

        deleteAndMakeAgain("x-gone");
        deleteAndMakeAgain("x-later");
        assertThat(sentBy(sandbox)).isEmpty();
    }

    /** A new size makes the template boot, and so run its readiness check, again. */
    @Test
    void aTemplateStartsWithoutADeletedSecret() {
        var request = Map.of(
                "template", "granted", "dockerfile", "FROM base", "ready", "curl -sf https://a.test/", "network", BOTH);
        LabBuild.start(api, request).awaitReady();
        assertThat(SecretProbe.arrived(internet, "x-")).containsEntry("x-gone", "first");

        deleteAndMakeAgain("x-gone");
        api.create(Map.of("template", "granted", "memoryMib", 320)).delete();
        assertThat(SecretProbe.arrived(internet, "x-")).isEqualTo(ONLY_KEPT);
        api.delete("/templates/granted").expect(204);
    }
}
