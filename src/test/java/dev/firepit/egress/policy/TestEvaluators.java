package dev.firepit.egress.policy;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.Lease;
import java.util.List;
import java.util.Optional;

/** Builds evaluators for the unit tests of other packages. */
public final class TestEvaluators {
    private TestEvaluators() {}

    public static PolicyEvaluator allowing(OperatorRules operator, String rule) {
        return new PolicyEvaluator(
                TenantId.DEFAULT,
                RuleLayer.parse("", List.of(rule), List.of()),
                operator,
                Optional::empty,
                _ -> List.of(),
                new Lease(false));
    }
}
