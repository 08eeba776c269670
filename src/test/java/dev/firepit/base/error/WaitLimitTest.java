package dev.firepit.base.error;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

/** The wait for a build to stop, or for another host's reply. */
class WaitLimitTest {
    private final WaitLimit limit = new WaitLimit(Duration.ofMillis(20), ErrorCode.HOST_UNREACHABLE, "restart it");

    @Test
    void aJoinFailsAtTheLimitAndLeavesTheFutureForOthers() {
        var reply = new CompletableFuture<String>();

        assertThatThrownBy(() -> limit.join(reply, "host ash"))
                .isInstanceOfSatisfying(
                        FirepitException.class,
                        failure -> assertThat(failure.code()).isEqualTo(ErrorCode.HOST_UNREACHABLE));

        reply.complete("late");
        assertThat(limit.join(reply, "host ash")).isEqualTo("late");
    }

    @Test
    void aJoinPassesOnTheFuturesOwnFailure() {
        var failure = new TimeoutException();

        assertThatThrownBy(() -> limit.join(CompletableFuture.failedFuture(failure), "host ash"))
                .cause()
                .isSameAs(failure);
    }

    @Test
    void theErrorNamesTheTimeTheCauseAndTheRemedy() {
        assertThat(WaitLimit.OPERATION.withRemedy("restart it").exceeded("host ash"))
                .hasMessage("waited 120 minutes for host ash; restart it");
    }
}
