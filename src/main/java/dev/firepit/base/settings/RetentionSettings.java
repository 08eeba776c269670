package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** How much of the audit log and of the events is kept. */
@Description("Audit log and events")
@ConfigMapping(prefix = "firepit")
public interface RetentionSettings {
    @Description("How long the audit log keeps a line.")
    @WithName("audit.keep-seconds")
    @WithDefault("2592000")
    @AtLeast(1)
    Duration auditRetention();

    @Description("How many of each tenant's latest lines the audit log keeps.")
    @WithName("audit.lines")
    @WithDefault("1000000")
    @AtLeast(1)
    int auditLines();

    @Description("How many of each tenant's latest events are kept.")
    @WithName("events.kept")
    @WithDefault("10000")
    @AtLeast(1)
    int eventsKept();
}
