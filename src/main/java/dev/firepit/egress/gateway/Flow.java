package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.EgressLogEntry;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One attempt, from its decision to its line in the log. While it is allowed and open, a new policy can cut it. */
final class Flow implements Gateway.Holding {
    /** What lasts longer than this gets a line at once, and another at its end. */
    private static final Duration LASTING = Duration.ofSeconds(2);

    private final Gateway gateway;
    private final String protocol;
    private final ConnectionAttempt attempt;
    private final long decidedAt = System.currentTimeMillis();
    private Decision verdict;
    private Runnable cut = () -> {};
    private @Nullable Future<?> announcement;
    private @Nullable HostName address;
    private List<String> secrets = List.of();
    private int status;
    private long sent;
    private long received;
    private boolean over;

    private Flow(Gateway gateway, String protocol, ConnectionAttempt attempt, Decision verdict) {
        this.gateway = gateway;
        this.protocol = protocol;
        this.attempt = attempt;
        this.verdict = verdict;
    }

    /** {@code cut} must close all that the flow holds. */
    static Flow open(Gateway gateway, String protocol, ConnectionAttempt attempt, Allowed allowed, Runnable cut) {
        var flow = new Flow(gateway, protocol, attempt, allowed);
        flow.cut = cut;
        flow.announcement = gateway.after(LASTING, () -> flow.log(null, true));
        gateway.hold(flow);
        return flow;
    }

    /** Logs a decision that leaves nothing open. */
    static void note(
            Gateway gateway, String protocol, ConnectionAttempt attempt, Decision verdict, @Nullable String detail) {
        new Flow(gateway, protocol, attempt, verdict).log(detail, false);
    }

    void cutBy(Runnable step) {
        cut = step;
    }

    ConnectionAttempt attempt() {
        return attempt;
    }

    /** Call only while it isn't over. */
    Allowed allowed() {
        return (Allowed) verdict;
    }

    boolean isOver() {
        return over;
    }

    /** Checks an address that it is about to use, and remembers it. */
    Optional<Refused> reach(HostName candidate) {
        if (gateway.judge().reach(attempt, allowed(), candidate) instanceof Refused refused) {
            return Optional.of(refused);
        }
        address = candidate;
        return Optional.empty();
    }

    /** For a stream that isn't read: notes whether the guest seems to be waiting for its server. */
    void presumeWaiting(boolean waiting) {
        if (waiting && !over) {
            gateway.pendingReplies().presume(this);
        } else {
            gateway.pendingReplies().remove(this);
        }
    }

    void carry(List<String> secretNames) {
        secrets = secretNames;
    }

    void answer(int httpStatus) {
        status = httpStatus;
    }

    void addSent(long bytes) {
        sent += bytes;
    }

    void addReceived(long bytes) {
        received += bytes;
    }

    boolean hasReceived() {
        return received > 0;
    }

    @Override
    public void reconsider() {
        if (over) {
            return;
        }
        Decision now = gateway.judge().decide(attempt);
        if (now instanceof Allowed allowed && address != null) {
            now = gateway.judge().reach(attempt, allowed, address);
        }
        if (now instanceof Allowed allowed && allowed.host().equals(allowed().host())) {
            verdict = now;
        } else {
            end("closed by a change of policy");
            cut.run();
        }
    }

    @Override
    public void drop() {
        end("closed, as the sandbox or the server stopped");
        cut.run();
    }

    /** Ends it as refused after all, or as failed. */
    void fail(Throwable cause) {
        if (cause instanceof DeniedException refusal && !over) {
            verdict = refusal.verdict();
        }
        end(String.valueOf(cause.getMessage()));
    }

    void end(@Nullable String detail) {
        if (!over) {
            forget();
            log(detail, false);
        }
    }

    /** Ends it with no line. */
    void forget() {
        over = true;
        gateway.release(this);
        gateway.pendingReplies().remove(this);
        if (announcement != null) {
            announcement.cancel(false);
        }
    }

    private void log(@Nullable String detail, boolean open) {
        Refused refused = verdict instanceof Refused it ? it : null;
        Rule rule = refused == null ? allowed().rule() : refused.rule();
        String words = refused == null ? detail : refused.explanation();
        HostName used = address != null ? address : attempt.address();
        gateway.log(new EgressLogEntry(
                decidedAt,
                protocol,
                attempt.host().text(),
                attempt.port(),
                used == null ? null : used.text(),
                attempt.methods().isEmpty()
                        ? null
                        : EgressLogEntry.cut(attempt.methods().getFirst()),
                attempt.path() == null
                        ? null
                        : EgressLogEntry.cut(attempt.path().text()),
                refused == null ? null : refused.reason().wireName(),
                rule == null ? null : rule.text(),
                refused == null ? null : refused.wouldAllow(),
                words == null ? null : EgressLogEntry.cut(words),
                secrets,
                status,
                sent,
                received,
                open));
    }
}
