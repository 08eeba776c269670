package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;

/** The rates and numbers that are allowed to each tenant and sandbox. */
@Description("Limits")
@ConfigMapping(prefix = "firepit.limits")
public interface LimitSettings {
    @Description("The request rate that each tenant is allowed, with bursts of up to two seconds' worth.")
    @WithDefault("5000")
    @AtLeast(1)
    int requestsPerSecond();

    @Description("How many requests and streams each tenant may have open at once.")
    @WithDefault("4096")
    @AtLeast(1)
    int openRequests();

    @Description("How many connections to the server may be open before new ones from other machines are closed.")
    @WithDefault("20000")
    @AtLeast(1)
    int connections();

    @Description("How long a connection may stay open with no request in progress.")
    @WithDefault("620")
    @AtLeast(1)
    int idleConnectionSeconds();

    @Description("The maximum throughput of each guest drive.")
    @WithDefault("500")
    @AtLeast(1)
    int diskMibPerSecond();

    @Description("The maximum rate of operations on each guest drive.")
    @WithDefault("20000")
    @AtLeast(1)
    int diskOpsPerSecond();

    @Description("The maximum throughput of a Firecracker guest's network interface, in each direction.")
    @WithDefault("250")
    @AtLeast(1)
    int networkMibPerSecond();

    @Description("How many outbound connections, HTTP/2 streams and UDP flows each sandbox may have open.")
    @WithDefault("512")
    @AtLeast(1)
    int egressFlows();

    @Description("The maximum throughput of each sandbox's outbound connections, in both directions together.")
    @WithDefault("125")
    @AtLeast(1)
    int egressMibPerSecond();

    @Description("The rate of DNS queries that each sandbox is allowed, with bursts of up to five seconds' worth.")
    @WithDefault("100")
    @AtLeast(1)
    int dnsPerSecond();
}
