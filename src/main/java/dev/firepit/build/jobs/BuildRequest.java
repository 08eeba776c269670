package dev.firepit.build.jobs;

import dev.firepit.build.oci.ImageSource;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.template.StartCommand;
import java.util.List;

/**
 * How to build a template.
 *
 * @param network what its steps and its start command may reach
 */
public record BuildRequest(
        BuildSource source,
        StartOptions start,
        NetworkPolicy network,
        List<ImageSource.Login> logins,
        boolean noCache) {
    public static final NetworkPolicy PUBLIC_INTERNET =
            new NetworkPolicy(List.of("*"), List.of(), List.of(), List.of());

    /** Lays the request's options over the start command that the build's source has. */
    StartCommand startCommand(StartCommand inherited) {
        // A sandbox's root may have changed what its command does, and must not get the internet by a default.
        boolean untrusted =
                source instanceof BuildSource.FromCheckpoint && start.start() == null && !inherited.isEmpty();
        return start.applyTo(inherited, untrusted && network.allow().contains("*") ? NetworkPolicy.NOTHING : network);
    }

    BuildRequest with(NetworkPolicy checked) {
        return new BuildRequest(source, start, checked, logins, noCache);
    }
}
