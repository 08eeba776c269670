package dev.firepit.build.jobs;

import dev.firepit.build.oci.ImageSource;
import dev.firepit.egress.policy.NetworkPolicy;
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

    BuildRequest with(NetworkPolicy checked) {
        return new BuildRequest(source, start, checked, logins, noCache);
    }
}
