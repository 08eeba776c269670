package dev.firepit.upgrade;

import static dev.firepit.lab.Deadlines.eventually;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import java.util.Map;

/** A tenant that the release left over its quota gets under it, in a sandbox that holds the release's agent. */
final class OverQuotaCase implements UpgradeCase {
    private LabTenant tenant;
    private LabSandbox sandbox;

    @Override
    public void store(LabServer released) {
        tenant = LabTenant.make(released.api());
        sandbox = tenant.api().create();
        sandbox.sh("for f in deleted present; do dd if=/dev/zero of=$f bs=1M count=24 oflag=direct; done; rm deleted");
        sandbox.pause();
        tenant.setQuota(Map.of("storedMib", 20));
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        tenant.api().post("/sandboxes").problem(429, "quota_exceeded");
        sandbox.resume();
        eventually().until(() -> tenant.storedMib() < 40);
        sandbox.sh("rm present; sync");
        eventually().until(() -> tenant.storedMib() < 20);
        tenant.close();
    }
}
