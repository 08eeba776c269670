package dev.firepit.reliability;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A client's own tally of how long its sandboxes were in each state. It knows only that a change took effect at some
 * time during its call, so each figure has bounds as well as an estimate.
 */
final class UsageLedger {
    static final String DELETED = "deleted";

    record Seconds(double least, double estimate, double most) {
        Seconds plus(Seconds other) {
            return new Seconds(least + other.least, estimate + other.estimate, most + other.most);
        }
    }

    private record Step(String from, String to, long began, long ended) {}

    private final Map<String, String> states = new HashMap<>();
    private final List<Step> steps = new ArrayList<>();
    private long began;
    private long ended;

    /** Times a call that may change a sandbox's state, even if a kill cuts it short. */
    void time(Runnable call) {
        began = System.currentTimeMillis();
        try {
            call.run();
        } finally {
            ended = System.currentTimeMillis();
        }
    }

    /** Notes the state that the sandbox has had since the last timed call. */
    void note(String sandbox, String state) {
        steps.add(new Step(states.getOrDefault(sandbox, DELETED), state, began, ended));
        states.put(sandbox, state);
    }

    /** The time that the sandboxes have spent in such states until then, added up. */
    Seconds secondsIn(Predicate<String> counted, long until) {
        var total = new Seconds(0, 0, 0);
        for (Step step : steps) {
            int change = (counted.test(step.to) ? 1 : 0) - (counted.test(step.from) ? 1 : 0);
            double ifEarly = change * (until - step.began) / 1000.0;
            double ifLate = change * (until - step.ended) / 1000.0;
            // A delete takes effect before its work is done, and any other call after.
            double estimate = step.to.equals(DELETED) ? ifEarly : ifLate;
            total = total.plus(new Seconds(Math.min(ifEarly, ifLate), estimate, Math.max(ifEarly, ifLate)));
        }
        return total;
    }
}
