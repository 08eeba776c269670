package dev.firepit.tenant.quotas;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.TenantId;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** The back-off between resumes of a tenant that is over its storage quota. */
class OverQuotaResumeLimiterTest {
    private static final long MIB = 1 << 20;

    private final OverQuotaResumeLimiter resumes = new OverQuotaResumeLimiter();
    private Instant now = Instant.EPOCH;

    @Test
    void onlyATenantThatKeepsGrowingWaitsAndTheWaitIsCapped() {
        long mib = 100;
        for (int i = 0; i < 4; i++) {
            mib += 64;
            admit(mib);
        }
        for (int i = 0; i < 100; i++) {
            admit(mib + 15);
        }
        for (int seconds : new int[] {30, 60, 120, 240, 480, 960, 1920, 3840, 3840}) {
            long grown = mib + 64;
            now = now.plusSeconds(seconds - 1L);
            assertThatThrownBy(() -> admit(grown)).hasMessageContaining("resume again in");
            now = now.plusSeconds(1);
            admit(grown);
            mib = grown;
        }

        resumes.forget(TenantId.DEFAULT);
        admit(mib + 64);
    }

    private void admit(long storedMib) {
        resumes.admit(TenantId.DEFAULT, storedMib * MIB, now);
    }
}
