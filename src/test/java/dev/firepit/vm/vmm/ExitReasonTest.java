package dev.firepit.vm.vmm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ConfinedProcess.Exit;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Checks how the end of a VM is explained from its VMM's exit status and its console. */
class ExitReasonTest {
    private static final List<String> PANIC = List.of("[ 1.0] Kernel panic - not syncing: on purpose", "Call Trace:");

    @Test
    void aGuestCanNotPassOffTheEndOfItsVmmAsAPanic() {
        assertThat(ExitReason.explain(Optional.of(new Exit(true, 9)), PANIC)).startsWith("its VMM was killed");
        assertThat(ExitReason.explain(Optional.of(new Exit(true, 11)), PANIC))
                .isEqualTo("its VMM crashed with signal 11");
        assertThat(ExitReason.explain(Optional.of(new Exit(false, 148)), PANIC))
                .isEqualTo("its VMM crashed with exit code 148");
    }

    @Test
    void theExitOfAnAdoptedVmmIsExplainedFromItsConsole() {
        assertThat(ExitReason.explain(Optional.empty(), PANIC)).isEqualTo("its kernel panicked (on purpose)");
        assertThat(ExitReason.explain(Optional.empty(), List.of())).isEqualTo("its VMM was killed or crashed");
    }

    @Test
    void aCleanExitWithNoConsoleOutputIsAttributedToTheGuest() {
        assertThat(ExitReason.explain(Optional.of(new Exit(false, 0)), List.of()))
                .isEqualTo("its guest shut down or rebooted");
    }
}
