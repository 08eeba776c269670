package dev.firepit.sandbox.pool;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.vm.vmm.VmSize;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Tests how restores that are under way count toward a pool's target, and toward the memory that can be freed. */
class WarmPoolsTest {
    private static final int ANY_NUMBER = Integer.MAX_VALUE;

    private final WarmPools pools = new WarmPools(Settings.from(Map.of()));
    private final Pool pool =
            pools.findOrAdd(new PoolKey(new TemplateReference(TenantId.DEFAULT, "app", "default"), VmSize.DEFAULT));

    @Test
    void aPoolRestoresAllThatItLacksAtOnceAndNoMore() {
        pool.setBounds(3, 3);
        for (int i = 0; i < 3; i++) {
            assertThat(pool.needsFilling(ANY_NUMBER)).isTrue();
            assertThat(pool.needsFilling(2)).isEqualTo(i < 2);
            assertThat(pools.beginRestore(pool)).isTrue();
        }
        assertThat(pool.needsFilling(ANY_NUMBER)).isFalse();
    }

    @Test
    void restoresThatFailTogetherCountAsOneFailure() {
        pool.setBounds(3, 3);
        assertThat(pool.noteFailure()).isTrue();
        assertThat(pool.noteFailure()).isFalse();
        eventually().until(() -> pool.needsFilling(ANY_NUMBER));
        assertThat(pools.beginRestore(pool)).isTrue();
        assertThat(pool.needsFilling(ANY_NUMBER)).as("a second try at once").isFalse();
    }

    @Test
    void aStartThatLacksMemoryWaitsForARestoreAndIsThenTriedAgain() {
        assertThat(pools.beginRestore(pool)).isTrue();
        long before = pools.changesEnded();
        var worthRetrying = new CompletableFuture<Boolean>();
        Thread start = Thread.startVirtualThread(() -> worthRetrying.complete(pools.makeRoom(before)));
        eventually().until(() -> start.getState() == Thread.State.WAITING);

        pools.endRestore(pool, Optional.empty());
        assertThat(worthRetrying.join()).isTrue();
        assertThat(pools.makeRoom(pools.changesEnded())).isFalse();
    }
}
