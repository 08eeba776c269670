package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** How many VMs start at once, and how the others wait. */
@Description("Admission")
@ConfigMapping(prefix = "firepit.admission")
public interface AdmissionSettings {
    @Description("How many VMs may start at once, including those for warm pools. 0 means twice the number of the"
            + " host's CPUs.")
    @WithDefault("0")
    int startsAtOnce();

    @Description("How many further VM starts may wait in the queue.")
    @WithName("queue")
    @WithDefault("1000")
    int queueLength();

    @Description("How long a VM start may wait in the queue before it is refused.")
    @WithName("wait-seconds")
    @WithDefault("60")
    @AtLeast(1)
    Duration maxWait();
}
