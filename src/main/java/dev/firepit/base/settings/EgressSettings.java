package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** What sandboxes may reach, and how the gateway connects to it. */
@Description("Outbound traffic")
@ConfigMapping(prefix = "firepit.egress")
public interface EgressSettings {
    @Description("The most that any sandbox may reach, whatever its own policy allows, as [rules](egress.md#rules)"
            + " separated by `;`.")
    @WithName("ceiling.allow")
    @WithDefault("*")
    String ceilingAllow();

    @Description("Rules for what no sandbox may reach, whatever its own policy allows.")
    @WithName("ceiling.deny")
    Optional<String> ceilingDeny();

    @Description("Rules for the private hosts and address ranges that a sandbox's policy may allow.")
    @WithName("private")
    Optional<String> privateHosts();

    @Description("The DNS server that the gateway uses, as `ADDRESS[:PORT]`. If unset, it uses the host's.")
    Optional<String> resolver();

    @Description("PEM certificates of CAs that the gateway and [guests](egress.md#what-guests-trust)"
            + " trust, beside the usual ones.")
    Optional<Path> caFile();

    @Description("An upstream proxy for sandboxes' traffic, as `http://[USER:PASSWORD@]HOST:PORT`.")
    Optional<String> proxy();

    @Description("Rules for destinations that bypass the proxy. Private addresses always bypass it.")
    Optional<String> noProxy();

    @Description("Whether to give the proxy host names rather than resolved addresses. The proxy itself must then"
            + " refuse private addresses.")
    @WithDefault("false")
    boolean proxyResolves();

    @Description("How long a request waits for [approval](approvals.md) before it is refused.")
    @WithDefault("600")
    @AtLeast(1)
    int approvalSeconds();

    @Description("How many requests of each sandbox may wait for approval at once.")
    @WithDefault("16")
    @AtLeast(1)
    int maxApprovals();

    @Description("How many of its latest lines each sandbox's egress log keeps.")
    @WithDefault("5000")
    @AtLeast(1)
    int logLines();

    @Description("How long an egress log is kept after its sandbox is deleted.")
    @WithName("log-keep-seconds")
    @WithDefault("604800")
    Duration logRetention();

    /** The network profiles by name. */
    @WithName("profile")
    Map<String, Profile> profiles();

    /** The rules of one network profile. */
    interface Profile {
        Optional<String> allow();

        Optional<String> deny();
    }
}
