package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each VMM gets a uid from the configured range that no other VMM has. */
class UidAllocatorTest {
    private static final int FIRST = 100_000;
    private static final int RANGE = 65_536;

    private final UidAllocator uids = new UidAllocator(FIRST);

    @Test
    void concurrentCallersGetDistinctUidsWithinTheRange() {
        Set<Integer> taken =
                IntStream.range(0, 10_000).parallel().mapToObj(_ -> uids.take()).collect(Collectors.toSet());

        assertThat(taken).hasSize(10_000).allMatch(uid -> uid >= FIRST && uid < FIRST + RANGE);
    }

    @Test
    void theUidOfAnAdoptedVmIsGivenOutOnlyAfterItIsReleased() {
        IntStream.range(FIRST + 1, FIRST + RANGE).forEach(uids::markTaken);
        assertThat(uids.take()).isEqualTo(FIRST);

        uids.release(FIRST + 42);

        assertThat(uids.take()).isEqualTo(FIRST + 42);
    }

    @Test
    void aRangeAtTheTopDoesNotOverflow() {
        var highest = new UidAllocator(Integer.MAX_VALUE);

        assertThat(IntStream.generate(highest::take).limit(100)).allMatch(uid -> uid >= Integer.MAX_VALUE - RANGE);
    }
}
