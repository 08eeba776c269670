package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.base.rule.Rule;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.EgressLogEntry;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One connection, HTTP request, UDP session or DNS query, from the policy's decision to its entry in the egress log.
 * While an allowed flow is open, a change of policy can close it.
 */
final class Flow implements Gateway.OpenResource {
    /** A flow that is still open after this long is logged twice: once as open, and again when it ends. */
    private static final Duration LOG_OPEN_AFTER = Duration.ofSeconds(2);

    private final Gateway gateway;
    private final String protocol;
    private final ConnectionAttempt attempt;
    private final long decidedAt = System.currentTimeMillis();
    private Decision decision;
    private Runnable closeAction = () -> {};
    private @Nullable Future<?> openEntryTimer;
    private @Nullable HostName address;
    private List<String> injectedSecrets = List.of();
    private int status;
    private long sentBytes;
    private long receivedBytes;
    private boolean ended;

    private Flow(Gateway gateway, String protocol, ConnectionAttempt attempt, Decision decision) {
        this.gateway = gateway;
        this.protocol = protocol;
        this.attempt = attempt;
        this.decision = decision;
    }

    /** Starts an allowed flow. {@code closeAction} must close every socket and stream that the flow uses. */
    static Flow open(
            Gateway gateway, String protocol, ConnectionAttempt attempt, Allowed allowed, Runnable closeAction) {
        var flow = new Flow(gateway, protocol, attempt, allowed);
        flow.closeAction = closeAction;
        flow.openEntryTimer = gateway.schedule(LOG_OPEN_AFTER, () -> flow.log(null, true));
        gateway.track(flow);
        return flow;
    }

    /** Logs a decision for which nothing stays open, such as a refusal or a DNS query. */
    static void logDecision(
            Gateway gateway, String protocol, ConnectionAttempt attempt, Decision decision, @Nullable String detail) {
        // A host under an ask rule may be looked up and connected to, since only the gateway answers those.
        Decision logged = decision instanceof NeedsApproval asked ? new Allowed(asked.host(), asked.rule()) : decision;
        new Flow(gateway, protocol, attempt, logged).log(detail, false);
    }

    void setCloseAction(Runnable action) {
        closeAction = action;
    }

    ConnectionAttempt attempt() {
        return attempt;
    }

    /** Call this only before the flow has ended, since a failure can turn the decision into a refusal. */
    Allowed allowed() {
        return (Allowed) decision;
    }

    boolean isEnded() {
        return ended;
    }

    /** Asks the policy about a resolved address. Returns the refusal, or else records the address as the one in use. */
    Optional<Refused> tryUseAddress(HostName candidate) {
        if (gateway.evaluator().decideResolvedAddress(attempt, allowed(), candidate) instanceof Refused refused) {
            return Optional.of(refused);
        }
        address = candidate;
        return Optional.empty();
    }

    /** For a stream that the gateway doesn't parse, records whether the guest seems to be waiting for a reply. */
    void setReplyPresumed(boolean waiting) {
        if (waiting && !ended) {
            gateway.pendingReplies().presume(this);
        } else {
            gateway.pendingReplies().remove(this);
        }
    }

    void setInjectedSecrets(List<String> secretNames) {
        injectedSecrets = secretNames;
    }

    void setStatus(int httpStatus) {
        status = httpStatus;
    }

    void addSent(long bytes) {
        sentBytes += bytes;
        gateway.countUsage(bytes, 0);
    }

    void addReceived(long bytes) {
        receivedBytes += bytes;
        gateway.countUsage(0, bytes);
    }

    boolean hasReceived() {
        return receivedBytes > 0;
    }

    @Override
    public void onPolicyChange() {
        if (ended) {
            return;
        }
        Decision newDecision = gateway.evaluator().decide(attempt);
        String approval = allowed().approval();
        if (newDecision instanceof NeedsApproval asked && approval != null) {
            newDecision = asked.approvedBy(approval);
        }
        if (newDecision instanceof Allowed allowed && address != null) {
            newDecision = gateway.evaluator().decideResolvedAddress(attempt, allowed, address);
        }
        if (newDecision instanceof Allowed allowed
                && allowed.host().equals(allowed().host())) {
            decision = newDecision;
        } else {
            end("closed by a change of policy");
            closeAction.run();
        }
    }

    @Override
    public void onGatewayClose() {
        end("closed, as the sandbox or the server stopped");
        closeAction.run();
    }

    /** Ends the flow with an error. A {@link DeniedException} is logged as a refusal. */
    void fail(Throwable cause) {
        if (cause instanceof DeniedException denied && !ended) {
            decision = denied.refusal();
        }
        end(String.valueOf(cause.getMessage()));
    }

    void end(@Nullable String detail) {
        if (!ended) {
            endWithoutLogging();
            log(detail, false);
        }
    }

    /** Ends the flow and writes no log entry. */
    void endWithoutLogging() {
        ended = true;
        gateway.untrack(this);
        gateway.bodyBudget().release(this);
        gateway.pendingReplies().remove(this);
        if (openEntryTimer != null) {
            openEntryTimer.cancel(false);
        }
    }

    private void log(@Nullable String detail, boolean open) {
        Refused refused = decision instanceof Refused it ? it : null;
        Rule rule = refused == null ? allowed().rule() : refused.rule();
        String text = refused == null ? detail : refused.explanation();
        if (text == null && allowed().approval() != null) {
            text = "a person allowed it, in approval " + allowed().approval();
        }
        HostName used = address != null ? address : attempt.address();
        gateway.log(new EgressLogEntry(
                decidedAt,
                protocol,
                attempt.host().text(),
                attempt.port(),
                used == null ? null : used.text(),
                attempt.methods().isEmpty()
                        ? null
                        : EgressLogEntry.truncate(attempt.methods().getFirst()),
                attempt.path() == null
                        ? null
                        : EgressLogEntry.truncate(attempt.path().text()),
                refused == null ? null : refused.reason().wireName(),
                rule == null ? null : rule.text(),
                refused == null ? null : refused.wouldAllow(),
                text == null ? null : EgressLogEntry.truncate(text),
                injectedSecrets,
                status,
                sentBytes,
                receivedBytes,
                open));
    }
}
