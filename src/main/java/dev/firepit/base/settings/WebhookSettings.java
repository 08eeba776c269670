package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** How events are sent to tenants' webhooks. */
@Description("Webhooks")
@ConfigMapping(prefix = "firepit")
public interface WebhookSettings {
    @Description("How many times an event is sent to a webhook before its delivery fails.")
    @WithName("webhooks.attempts")
    @WithDefault("10")
    @AtLeast(1)
    int attempts();

    @Description("The wait before the second attempt. Each later wait is four times as long, up to 12 hours.")
    @WithName("webhooks.retry-seconds")
    @WithDefault("5")
    @AtLeast(1)
    Duration firstRetry();

    @Description("How long a receiver has to answer.")
    @WithName("webhooks.timeout-seconds")
    @WithDefault("15")
    @AtLeast(1)
    Duration timeout();

    @Description(
            "A webhook drops an undelivered event after this many later ones, divided by its tenant's number of webhooks.")
    @WithName("webhooks.backlog")
    @WithDefault("100000")
    @AtLeast(1)
    int backlog();
}
