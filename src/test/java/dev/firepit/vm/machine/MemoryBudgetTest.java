package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.vmm.VmSize;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** The budget of a host that keeps 500 MiB in reserve. */
class MemoryBudgetTest {
    private long availableMib = 2000;
    private final MemoryBudget budget = budget(2500, "3");

    @Test
    void guestsMayAddUpToAMultipleOfTheMemoryOutsideTheReserve() {
        budget.reserve(size(2000));
        budget.reserve(size(2000));
        budget.reserve(size(1900));

        assertRefused(() -> budget.reserve(size(101)), ErrorCode.NO_CAPACITY, "needs 101 MiB of memory and 100 are");
        budget.reserve(size(100));
        assertThat(budget.committedMib()).isEqualTo(6000);
    }

    @Test
    void releasedMemoryCanBeReservedAgain() {
        budget.reserve(size(6000));
        budget.release(size(6000));

        assertThatCode(() -> budget.reserve(size(6000))).doesNotThrowAnyException();
    }

    @Test
    void noSingleGuestMayExceedTheHostWhateverTheOvercommit() {
        budget.requireFits(new VmSize(HostInfo.cpus(), 2000, 2048));

        assertRefused(() -> budget.requireFits(size(2001)), ErrorCode.SIZE_BEYOND_HOST, "at most 2000");
        assertRefused(
                () -> budget.requireFits(new VmSize(HostInfo.cpus() + 1, 512, 2048)),
                ErrorCode.SIZE_BEYOND_HOST,
                "cpus: ");
    }

    @Test
    void anOvercommitBelowOneAlsoLimitsASingleGuest() {
        assertRefused(() -> budget(2500, "0.5").requireFits(size(1001)), ErrorCode.SIZE_BEYOND_HOST, "at most 1000");
    }

    @Test
    void aHostSmallerThanItsReserveHasNothingToGive() {
        assertThat(budget(400, "3").totalMib()).isZero();
    }

    @Test
    void nothingIsReservedWhileRealMemoryIsBelowTheReserve() {
        availableMib = 499;

        assertRefused(() -> budget.reserve(size(192)), ErrorCode.NO_CAPACITY, "under 500 MiB of memory available");
        assertThat(budget.committedMib()).isZero();
    }

    @Test
    void aShortageEndsAtTheReserveButThereIsHeadroomOnlyAtTwiceThat() {
        availableMib = 500;
        assertThat(budget.isLow()).isFalse();

        availableMib = 999;
        assertThat(budget.hasHeadroom()).isFalse();

        availableMib = 1000;
        assertThat(budget.hasHeadroom()).isTrue();
    }

    @Test
    void pressureIsAShortageOnlyBelowTwiceTheReserve() {
        availableMib = 999;
        assertThat(budget.isLow()).isFalse();

        assertThat(budget.notePressure()).isTrue();
        assertThat(budget.isLow()).isTrue();

        availableMib = 1000;
        assertThat(budget.isLow()).isFalse();
    }

    @Test
    void adoptedVmsAreCountedEvenBeyondTheBudget() {
        budget.addRunning(size(7000));

        assertThat(budget.committedMib()).isEqualTo(7000);
        assertRefused(() -> budget.reserve(size(192)), ErrorCode.NO_CAPACITY, "and 0 are free");
    }

    @Test
    void aReplacementFitsInAFullBudget() {
        budget.reserve(size(4000));
        budget.reserve(size(2000));

        long duringStart = budget.replacing(size(2000), () -> {
            budget.reserve(size(2000));
            return budget.committedMib();
        });
        budget.release(size(2000));

        assertThat(duringStart).isEqualTo(6000);
        assertThat(budget.committedMib()).isEqualTo(6000);
    }

    @Test
    void aFailedReplacementLeavesTheOldVmCounted() {
        budget.reserve(size(2000));

        assertThatThrownBy(() -> budget.replacing(size(2000), () -> {
                    throw new IllegalStateException("the start failed");
                }))
                .hasMessage("the start failed");

        assertThat(budget.committedMib()).isEqualTo(2000);
    }

    private MemoryBudget budget(long hostMib, String overcommit) {
        Settings settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"))
                .with("memory.reserve-mib", "500")
                .with("memory.overcommit", overcommit);
        return new MemoryBudget(settings, hostMib, () -> availableMib);
    }

    private static VmSize size(int memoryMib) {
        return new VmSize(1, memoryMib, 2048);
    }

    private static void assertRefused(ThrowingCallable call, ErrorCode code, String message) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        FirepitException.class, e -> assertThat(e.code()).isEqualTo(code))
                .hasMessageContaining(message);
    }
}
