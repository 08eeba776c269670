package dev.firepit.vm.vmm;

import dev.firepit.base.concurrent.TokenBucket;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds in a guest's console the lines by which its agent reports a process that was killed for lack of memory. The
 * guest's root can print such lines too, so their rate is limited. It is not thread-safe.
 */
final class OomReports {
    private static final Pattern REPORT =
            Pattern.compile("firepit agent: out of memory: (\\d{1,7}) ([ -~]{0,15})\\r*\\n");
    private static final int LONGEST_REPORT = 80;
    private static final double PER_SECOND = 0.1;
    private static final Duration BURST = Duration.ofSeconds(100);

    private final Consumer<String> listener;
    private final TokenBucket rate = new TokenBucket(PER_SECOND, BURST);
    private String unfinished = "";

    /** The listener gets a sentence for each report. */
    OomReports(Consumer<String> listener) {
        this.listener = listener;
    }

    /** Takes the console's next output, which may begin and end in the middle of a line. */
    void scan(String output) {
        String text = unfinished + output;
        Matcher report = REPORT.matcher(text);
        while (report.find() && rate.spendOrWait(1).isZero()) {
            String command = report.group(1).equals("0") ? "" : ", a process of command " + report.group(1);
            listener.accept("the kernel killed " + report.group(2) + command);
        }
        unfinished = text.substring(Math.max(text.lastIndexOf('\n') + 1, text.length() - LONGEST_REPORT));
    }
}
