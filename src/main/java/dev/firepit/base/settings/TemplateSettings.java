package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;
import java.util.Optional;

/** The limits, the cache and the mirrors of template builds. */
@Description("Templates")
@ConfigMapping(prefix = "firepit.template")
public interface TemplateSettings {
    @Description("The maximum size of an upload, an unpacked image, or a build's unpacked files.")
    @WithDefault("20480")
    @AtLeast(1)
    int maxMib();

    @Description("How many builds run at once. Up to twice as many run, to let in tenants that have none running.")
    @WithDefault("2")
    @AtLeast(1)
    int buildsAtOnce();

    @Description("How long a build may run before it fails.")
    @WithName("build-seconds")
    @WithDefault("7200")
    @AtLeast(1)
    Duration buildTimeout();

    @Description("How long an unused step stays in the build cache.")
    @WithDefault("30")
    int cacheDays();

    @Description("[Mirrors](templates.md#registry-mirrors) to ask for an image before its own registry, as"
            + " `[REGISTRY=]https://[USER:PASSWORD@]HOST[:PORT][/PREFIX]`, separated by `;`. The registry is Docker Hub"
            + " if none is named.")
    Optional<String> registryMirrors();
}
