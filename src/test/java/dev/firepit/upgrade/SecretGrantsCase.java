package dev.firepit.upgrade;

import static dev.firepit.lab.SecretProbe.headerRules;
import static dev.firepit.lab.SecretProbe.put;
import static dev.firepit.lab.SecretProbe.sentBy;
import static dev.firepit.lab.SecretProbe.updateAsE2b;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabAgent;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.util.List;
import java.util.Map;

/**
 * The release grants secrets by name. Its grants keep working, and a grant of a secret that it deleted stays revoked.
 */
final class SecretGrantsCase implements UpgradeCase {
    private static final String PREFIX = "x-grant-";
    private static final String LIVE = PREFIX + "live";
    private static final String DANGLING = PREFIX + "dangling";

    private LabSandbox sandbox;
    private LabAgent agent;

    @Override
    public void store(LabServer released) {
        LabClient api = released.api();
        put(api, LIVE, "old");
        put(api, DANGLING, "old");
        var network = Map.of("allow", List.of("a.test"), "secrets", List.of(LIVE, DANGLING));
        agent = LabAgent.make(api, network);
        sandbox = api.create();
        updateAsE2b(
                sandbox, headerRules(Map.of(LIVE + "-rule", reference(LIVE), DANGLING + "-rule", reference(DANGLING))));
        api.post(sandbox.path("/network/add"), network).expect(200);
        api.delete("/secrets/" + DANGLING).expect(204);
    }

    private static String reference(String secret) {
        return "${e2b.secrets." + secret + "}";
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        LabClient api = upgraded.api();
        put(api, LIVE, "rotated");
        put(api, DANGLING, "new");
        api.post(agent.policyPath() + "/add", Map.of("allow", List.of("a.test:22")))
                .expect(200);
        try (LabSandbox stored = sandbox;
                LabSandbox made = agent.create()) {
            assertThat(sentBy(stored, internet, PREFIX)).isEqualTo(Map.of(LIVE, "rotated", LIVE + "-rule", "rotated"));
            assertThat(sentBy(made, internet, PREFIX)).isEqualTo(Map.of(LIVE, "rotated"));

            api.delete("/secrets/" + LIVE).expect(204);
            put(api, LIVE, "new");
            assertThat(sentBy(stored, internet, PREFIX)).isEmpty();
        }
    }
}
