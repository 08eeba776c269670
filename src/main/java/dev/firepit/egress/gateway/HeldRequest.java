package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.approval.PendingApprovals;
import dev.firepit.egress.approval.ShownRequest;
import dev.firepit.egress.policy.AlwaysRule;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP request that waits for a person's approval. It reads the start of the body, offers the request to
 * {@link PendingApprovals}, and hands it back with a decision. Until then it makes no lookup and no connection.
 */
final class HeldRequest implements Gateway.OpenResource, PendingApprovals.Waiter {
    /** A streaming client may send no more of its body until it gets a reply. */
    private static final Duration MAX_WAIT_FOR_BODY = Duration.ofSeconds(5);

    private static final Set<String> HIDDEN_HEADERS = Set.of("authorization", "proxy-authorization", "cookie");

    private final Gateway gateway;
    private final PendingApprovals approvals;
    private final String scheme;
    private final HttpRequestLoop requestLoop;
    private final ChannelEnd guest;
    private final HttpRequest request;
    private final ConnectionAttempt attempt;
    private final NeedsApproval asked;
    private final Consumer<Decision> onDecision;
    private final HeldBody body;
    private @Nullable Future<?> timer;
    private @Nullable String id;
    private boolean ended;
    private boolean sent;

    /** {@code onDecision} takes over the request, with a decision that either allows or refuses it. */
    HeldRequest(
            GuestHttpConnection connection,
            HttpRequestLoop requestLoop,
            ChannelEnd guest,
            HttpRequest request,
            ConnectionAttempt attempt,
            NeedsApproval asked,
            Consumer<Decision> onDecision) {
        gateway = connection.gateway();
        approvals = gateway.shared().approvals();
        scheme = connection.destination().httpScheme();
        this.requestLoop = requestLoop;
        this.guest = guest;
        this.request = request;
        this.attempt = attempt;
        this.asked = asked;
        this.onDecision = onDecision;
        body = new HeldBody(guest, !(request instanceof LastHttpContent));
    }

    /** The caller must have taken a place from the gateway's {@link ApprovalLimit}, which this gives back. */
    void start() {
        gateway.track(this);
        gateway.pendingReplies().expect(this);
        timer = gateway.schedule(MAX_WAIT_FOR_BODY, this::offer);
    }

    boolean isEnded() {
        return ended;
    }

    /** Reads what the guest has sent since the last call. */
    void step() {
        if (ended) {
            return;
        }
        try {
            // A half-close counts as leaving too, since a write must not be sent for a client that may have given up.
            if (!hasClientLeft()) {
                body.read();
            }
            if (hasClientLeft()) {
                abandon("the client went away");
            } else if (id == null && !ended && body.isReadyToShow()) {
                offer();
            }
        } catch (DeniedException malformed) {
            requestLoop.readNoMore();
            withdraw(malformed.refusal().explanation(), malformed.refusal());
        }
    }

    private boolean hasClientLeft() {
        return guest.hasInputEnded() || guest.isOutputClosed();
    }

    private void offer() {
        cancelTimer();
        String offered = approvals.add(gateway.tenant(), gateway.sandbox(), show(), this);
        id = offered;
        timer = gateway.schedule(approvals.maxWait(), () -> {
            String reason = "nobody answered within %d seconds"
                    .formatted(approvals.maxWait().toSeconds());
            approvals.expire(offered, reason);
            finish(refusal(Reason.APPROVAL_EXPIRED, "it needs a person's approval, and " + reason));
        });
    }

    private ShownRequest show() {
        String path = requireNonNull(attempt.path()).text();
        List<String> headers = request.headers().entries().stream()
                // Netty adds these to the requests of HTTP/2, and they are never sent.
                .filter(header -> !RequestNormalizer.isHttp2Extension(header.getKey()))
                .map(header -> header.getKey() + ": "
                        + (HIDDEN_HEADERS.contains(header.getKey().toLowerCase(Locale.ROOT))
                                ? "***"
                                : header.getValue()))
                .toList();
        return new ShownRequest(
                String.join(",", attempt.methods()),
                scheme,
                attempt.host().text(),
                attempt.port(),
                asked.host().equals(attempt.host()) ? null : asked.host().text(),
                path,
                request.uri().length() > path.length() ? request.uri().substring(path.length() + 1) : null,
                headers,
                body.shownText(),
                body.isShownWhole(),
                asked.rule().text(),
                AlwaysRule.of(attempt, asked).orElse(null));
    }

    @Override
    public CompletableFuture<Boolean> answer(boolean allow) {
        return CompletableFuture.supplyAsync(
                () -> {
                    // The host's lease can lapse without notice.
                    onPolicyChange();
                    if (ended) {
                        return sent;
                    }
                    finish(
                            allow
                                    ? asked.approvedBy(requireNonNull(id))
                                    : refusal(
                                            Reason.APPROVAL_DENIED, "a person was asked to approve it, and denied it"));
                    return true;
                },
                gateway.loop());
    }

    @Override
    public void onPolicyChange() {
        if (ended) {
            return;
        }
        switch (gateway.evaluator().decide(attempt)) {
            case Allowed allowed
            when allowed.host().equals(asked.host()) ->
                withdraw(
                        "the policy now allows it, by '%s'"
                                .formatted(allowed.rule().text()),
                        allowed);
            case NeedsApproval still when still.host().equals(asked.host()) -> {}
            case Refused refused -> withdraw(refused.explanation(), refused);
            case Allowed _, NeedsApproval _ -> {
                String reason = "the policy changed where it would go; send it again";
                withdraw(reason, refusal(Reason.APPROVAL_WITHDRAWN, reason));
            }
        }
    }

    @Override
    public void onGatewayClose() {
        abandon("the sandbox or the server stopped");
    }

    private void withdraw(String reason, Decision decision) {
        if (id != null) {
            approvals.withdraw(id, reason);
        }
        finish(decision);
    }

    private void finish(Decision decision) {
        end();
        sent = decision instanceof Allowed;
        body.pushBack();
        onDecision.accept(decision);
        requestLoop.relay().run();
    }

    /** Ends the wait when nobody is left to read a reply. */
    private void abandon(String reason) {
        if (ended) {
            return;
        }
        end();
        if (id != null) {
            approvals.withdraw(id, reason);
        }
        Refused refused = refusal(Reason.APPROVAL_WITHDRAWN, reason + " while it waited for approval");
        Flow.logDecision(gateway, scheme, attempt, refused, null);
        ReferenceCountUtil.release(request);
        requestLoop.stop();
        guest.abort();
    }

    private void end() {
        ended = true;
        cancelTimer();
        gateway.untrack(this);
        gateway.pendingReplies().remove(this);
        gateway.approvalLimit().release();
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    private Refused refusal(Reason reason, String explanation) {
        return new Refused(reason, explanation, asked.rule(), null);
    }
}
