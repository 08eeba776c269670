package dev.firepit.tenant.quotas;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.tenant.TenantUsage.Totals;
import dev.firepit.tenant.quotas.QuotaAccount.ClaimedVm;
import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A tenant's sandboxes are counted only when its quota of ten may be in the way. */
class QuotaAccountTest {
    private static final int QUOTA = 10;

    private long sandboxes;
    private int counts;

    @Test
    void createsWithinTheQuotaShareOneCountAndNoneGetsPastIt() {
        var account = new QuotaAccount(Duration.ofDays(1));

        for (int i = 0; i < QUOTA; i++) {
            assertThat(create(account)).isTrue();
        }

        assertThat(counts).isOne();
        assertThat(create(account)).isFalse();
    }

    @Test
    void aDeleteMakesRoomAtOnce() {
        var account = new QuotaAccount(Duration.ofDays(1));
        sandboxes = QUOTA - 1;
        assertThat(create(account)).isTrue();

        sandboxes--;

        assertThat(create(account)).isTrue();
    }

    @Test
    void withoutALifetimeOtherHostsSandboxesCountAtOnce() {
        var account = new QuotaAccount(Duration.ZERO);
        assertThat(create(account)).isTrue();

        sandboxes = QUOTA;

        assertThat(create(account)).isFalse();
    }

    private boolean create(QuotaAccount account) {
        Totals used = account.boundOrCount(bound -> bound.sandboxes() < QUOTA, () -> {
            counts++;
            return new Totals(sandboxes, 0, 0);
        });
        if (used.sandboxes() >= QUOTA) {
            return false;
        }
        try (var _ = account.add(List.of("sandbox " + sandboxes), new ClaimedVm(VmSize.DEFAULT, true))) {
            sandboxes++;
        }
        return true;
    }
}
