package dev.firepit.upgrade;

import static dev.firepit.lab.Deadlines.eventually;

import dev.firepit.lab.Internet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import java.util.Map;

/**
 * With the release's agent in its sandbox, a tenant gets under its quota by files deleted before and after the upgrade.
 */
final class OverQuotaCase implements UpgradeCase {
    private LabTenant tenant;
    private LabSandbox sandbox;

    @Override
    public void store(LabServer released) {
        tenant = LabTenant.make(released.api());
        sandbox = tenant.api().create();
        sandbox.sh("for f in deleted present; do dd if=/dev/zero of=$f bs=1M count=24 oflag=direct; done; rm deleted");
        sandbox.pause();
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        // The sandbox's memory counts too by now, since the template that it was shared with has been replaced.
        int before = tenant.storedMib();
        int quota = before - 36;
        tenant.setQuota(Map.of("storedMib", quota));
        tenant.api().post("/sandboxes").problem(429, "quota_exceeded");
        sandbox.resume();
        eventually().until(() -> tenant.storedMib() < before - 16);
        sandbox.sh("rm present; sync");
        eventually().until(() -> tenant.storedMib() < quota);
        tenant.close();
    }
}
