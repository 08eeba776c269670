package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** How much of the audit log, the events, the histories and the usage is kept. */
@Description("Audit log, events, history and usage")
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

    @Description("How long a sandbox's history outlives it.")
    @WithName("history.keep-seconds")
    @WithDefault("604800")
    @AtLeast(1)
    Duration historyRetention();

    @Description("How many of a sandbox's latest commands, file changes and events its history keeps.")
    @WithName("history.lines")
    @WithDefault("10000")
    @AtLeast(1)
    int historyLines();

    @Description("How many of those are kept for all of a tenant's sandboxes together.")
    @WithName("history.tenant-lines")
    @WithDefault("1000000")
    @AtLeast(1)
    int historyTenantLines();

    @Description("How many characters of a command, a cell or an archive's names a history keeps. 0 keeps none.")
    @WithName("history.text-length")
    @WithDefault("4096")
    @AtLeast(0)
    int historyTextLength();

    @Description("How long the records of usage are kept.")
    @WithName("usage.keep-seconds")
    @WithDefault("8640000")
    @AtLeast(1)
    Duration usageRetention();

    @Description("How often, at most, tenants' storage is measured for their usage, and VMs are noted to exist.")
    @WithName("usage.sample-seconds")
    @WithDefault("60")
    @AtLeast(1)
    Duration usageSamplePeriod();
}
