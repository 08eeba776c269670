package dev.firepit.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import java.util.Map;

/**
 * A template that the release captured with its start command running must, after the upgrade, run that command anew in
 * each sandbox.
 */
final class StartCommandCase implements UpgradeCase {
    private static final String FETCH_PAGE = "wget -qO- 127.0.0.1:8080";
    private static final Map<String, String> OF_TEMPLATE = Map.of("template", "captured-started");

    @Override
    public void store(LabServer released) {
        String archive = LabBuild.upload(
                released.api(), LabImage.busybox().dockerArchive().bytes());
        String start = "cat /proc/sys/kernel/random/uuid >> /index.html; exec httpd -f -p 8080 -h /";
        LabBuild.start(
                        released.api(),
                        Map.of("template", "captured-started", "archive", archive, "start", start, "ready", FETCH_PAGE))
                .awaitReady();
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        try (var one = upgraded.api().create(OF_TEMPLATE);
                var two = upgraded.api().create(OF_TEMPLATE)) {
            assertThat(one.sh(FETCH_PAGE)).hasLineCount(1).isNotEqualTo(two.sh(FETCH_PAGE));
        }
    }
}
