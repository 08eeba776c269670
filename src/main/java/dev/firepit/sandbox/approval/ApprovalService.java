package dev.firepit.sandbox.approval;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.approval.Approval;
import dev.firepit.egress.approval.PendingApprovals;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.PolicyChange;
import dev.firepit.egress.policy.PolicyEditor;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.tenant.Caller;
import jakarta.inject.Singleton;
import java.util.List;

/** Applies a person's answer to a request that waits for approval. */
@Singleton
public final class ApprovalService {
    private final PendingApprovals approvals;
    private final NetworkService networks;

    ApprovalService(PendingApprovals approvals, NetworkService networks) {
        this.approvals = approvals;
        this.networks = networks;
    }

    /** With {@code always}, the sandbox's policy also gains an allow or a deny rule for requests like this one. */
    public Approval answer(Caller caller, String id, boolean allow, boolean always) {
        return approvals.answer(caller.tenant().id(), id, allow, caller.key(), approval -> {
            RequestContext.setSandbox(approval.sandbox());
            if (always) {
                var sandbox = new SandboxId(approval.tenant(), approval.sandbox());
                var _ = networks.change(sandbox, changeFor(approval, allow), PolicyEditor.ANY_VERSION);
            }
        });
    }

    private static PolicyChange changeFor(Approval approval, boolean allow) {
        String rule = approval.request().alwaysRule();
        if (rule == null) {
            throw FirepitException.invalid(
                    "always", "no rule can express this request's method and path; answer for this request alone");
        }
        return allow
                ? new PolicyChange.AllowAlways(new NetworkPolicy(List.of(rule), List.of(), List.of(), List.of()))
                : new PolicyChange.Add(new NetworkPolicy(List.of(), List.of(rule), List.of(), List.of()));
    }
}
