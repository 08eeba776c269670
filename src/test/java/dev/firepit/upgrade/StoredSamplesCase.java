package dev.firepit.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StoredSamples;
import java.util.Map;

/**
 * A suspended sandbox, a checkpoint, a secret, the operator's key, and templates from a checkpoint and a Dockerfile.
 */
final class StoredSamplesCase implements UpgradeCase {
    private String key;
    private StoredSamples samples;
    private String build;

    @Override
    public void store(LabServer released) {
        key = released.key();
        samples = StoredSamples.create(released.api());
        var request = Map.of("template", "built", "dockerfile", "FROM base\nRUN echo built >/var/tmp/word");
        build = LabBuild.start(released.api(), request).awaitReady().id();
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        LabClient api = upgraded.api();
        assertThat(upgraded.key()).isEqualTo(key);
        samples.assertIntact(api, internet);
        try (var sandbox = new LabBuild(api, build).create()) {
            assertThat(sandbox.sh("cat /var/tmp/word")).isEqualTo("built\n");
        }
        samples.delete(api);
    }
}
