package dev.firepit.base.settings;

import java.util.Locale;
import java.util.OptionalInt;

/** Every setting. An empty default means that the setting is optional. */
public enum Setting {
    DATA_DIR(
            "data-dir",
            "/var/lib/firepit",
            "The data folder, which holds the catalog, snapshots and sandboxes' disks."),
    CACHE_DIR(
            "cache-dir",
            "/var/cache/firepit",
            "The cache folder, which holds the guest kernel, the `base` image and Firecracker."),
    IMAGE_APT_SOURCES(
            "image.apt-sources",
            "",
            "An apt sources file for Debian bookworm and its security suite, to build the guest image from a mirror."),
    LISTEN("listen", "127.0.0.1:7480", "The address and port that the server listens on. Port 0 picks a free port."),
    URL("url", "", "The URL at which the command line finds the server. If unset, it uses the data folder's server."),
    DOMAIN(
            "domain",
            "localhost",
            "The domain for sandboxes' ports, which are at `PORT-ID.DOMAIN`. Add `:PORT` if clients reach"
                    + " the server through a different port."),
    TLS_CERTIFICATE_FILE(
            "tls.certificate-file",
            "",
            "The server's certificate chain in PEM, which is reloaded when it changes. If unset, the"
                    + " credential `tls-certificate` is used, or else a certificate from the installation's CA."),
    TLS_KEY_FILE(
            "tls.key-file",
            "",
            "The private key of the server's certificate, in PEM and without a password. If unset, the"
                    + " credential `tls-key` is used."),
    TLS_REQUIRED("tls.required", "false", "Whether to refuse plain HTTP from other machines."),
    CA_FILE(
            "ca-file",
            "",
            "The PEM certificates with which the command line verifies an `https` server, in place of the usual CAs."),
    API_KEY(
            "api-key",
            "",
            "For the server, the operator's admin key. For the command line, the key to call with. If"
                    + " unset, the credential `api-key` is used, or else a key is generated and kept in the data"
                    + " folder's file `api-key`."),
    TENANT(
            "tenant",
            "",
            "The tenant that the command line acts for, which needs an operator's key. If unset, it acts"
                    + " for the key's own tenant."),
    MASTER_KEY_FILE(
            "master-key-file",
            "",
            "A file with the master key, which encrypts secrets: 32 bytes in base64. If unset, the"
                    + " credential `master-key` is used, or else the data folder's file `master-key`, which is"
                    + " generated with a new catalog."),
    DATABASE_URL(
            "database-url",
            "",
            "The PostgreSQL database of a [fleet](fleet.md), as"
                    + " `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. If unset, the credential `database-url` is"
                    + " used, or else the host runs alone."),
    S3_URL("s3-url", "", "The S3 bucket of a fleet, as `https://ENDPOINT/BUCKET[/PREFIX]`."),
    S3_REGION(
            "s3.region",
            "",
            "The bucket's region. If unset, it comes from `AWS_REGION` or the endpoint's name, or else is"
                    + " `us-east-1`."),
    S3_ACCESS_KEY_ID(
            "s3.access-key-id",
            "",
            "The access key id for the bucket. If unset, the credential `s3-access-key-id` is used, or"
                    + " else `AWS_ACCESS_KEY_ID`."),
    S3_SECRET_ACCESS_KEY(
            "s3.secret-access-key",
            "",
            "The secret access key for the bucket. If unset, the credential `s3-secret-access-key` is"
                    + " used, or else `AWS_SECRET_ACCESS_KEY`."),
    FLEET_NAME("fleet.name", "", "This host's name in `firepit host ls`. If unset, it is the machine's host name."),
    FLEET_ADDRESS(
            "fleet.address",
            "",
            "The address at which the other hosts reach this one. If unset, it is the address that the"
                    + " server listens on, or else the local address from which it reaches PostgreSQL."),
    FLEET_LEASE_SECONDS(
            "fleet.lease-seconds",
            new IntegerSpec(60, 5),
            "How long a host may go without reaching PostgreSQL before it stops serving and is declared lost."),
    FLEET_CACHE_SECONDS(
            "fleet.cache-seconds",
            new IntegerSpec(86400, 1),
            "How long a host keeps its unused copy of a snapshot that is in the bucket, if it has the space."),
    FLEET_DRAIN_SECONDS(
            "fleet.drain-seconds",
            new IntegerSpec(30, 0),
            "How long a drain waits for a sandbox's open calls to finish before it cuts them off."),
    VMM(
            "vmm",
            "auto",
            "The virtual machine monitor: `firecracker`, `qemu` or `auto`. `auto` uses Firecracker if the"
                    + " CPU has hardware virtualisation. Otherwise it uses QEMU's emulation, but only if the server"
                    + " listens on nothing but loopback."),
    VMM_STALL_SECONDS(
            "vmm-stall-seconds",
            new IntegerSpec(30, 2),
            "How long a VMM may neither answer nor do any work, or a guest that reported a halt may stay"
                    + " silent, before its VM is treated as failed."),
    FIRECRACKER_SPARES(
            "firecracker.spares",
            new IntegerSpec(4, 0),
            "How many jailed Firecracker processes are started ahead of need. There are none if warm pools are off."),
    FIRECRACKER_DIR(
            "firecracker.dir",
            "",
            "A folder with the programs `firecracker` and `jailer`, to use in place of downloading them."),
    FIRECRACKER_VERSION("firecracker.version", "1.16.1", "The official release of Firecracker to download."),
    FIRECRACKER_SHA256(
            "firecracker.sha256",
            "382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6",
            "The SHA-256 that the downloaded archive must have."),
    KERNEL_ARGUMENTS(
            "firecracker.kernel-arguments", "", "Extra arguments for the kernel command line of Firecracker's guests."),
    POOL_MIN("pool.min", new IntegerSpec(1, 0), "How many warm VMs are always kept for `base` at the default size."),
    POOL_MAX(
            "pool.max",
            new IntegerSpec(4, 0),
            "The maximum number of warm VMs for each template and size. 0 turns warm pools off."),
    POOL_WINDOW_SECONDS(
            "pool.window-seconds",
            new IntegerSpec(300, 1),
            "How long a create counts as demand. A pool aims for one warm VM for each create in this window."),
    TEMPLATE_MAX_MIB(
            "template.max-mib",
            new IntegerSpec(20480, 1),
            "The maximum size of an upload, an unpacked image, or a build's unpacked files."),
    TEMPLATE_BUILDS(
            "template.builds-at-once",
            new IntegerSpec(2, 1),
            "How many builds run at once. Up to twice as many run, to let in tenants that have none running."),
    TEMPLATE_BUILD_SECONDS(
            "template.build-seconds", new IntegerSpec(7200, 1), "How long a build may run before it fails."),
    TEMPLATE_CACHE_DAYS(
            "template.cache-days", new IntegerSpec(30, 0), "How long an unused step stays in the build cache."),
    MEMORY_RESERVE_MIB(
            "memory.reserve-mib",
            new IntegerSpec(512, 0),
            "Memory that is kept for the host. With less than this available, no VM starts and the"
                    + " fastest-growing sandboxes are paused."),
    MEMORY_OVERCOMMIT(
            "memory.overcommit",
            "3",
            "Guests' memory sizes may add up to this multiple of the host's memory, after the reserve is subtracted."),
    STORE_STEP_MIB(
            "store.step-mib",
            new IntegerSpec(2048, 256),
            "If the store is a loop file, it grows by this much whenever less than this is free."),
    STORE_MAX_MIB(
            "store.max-mib",
            new IntegerSpec(0, 0),
            "The maximum size of the store's loop file. 0 lets it grow as far as its disk allows."),
    STORE_FLOOR_MIB(
            "store.floor-mib",
            new IntegerSpec(1024, 0),
            "The minimum free space in the store. Below it, new work is refused and the sandboxes that"
                    + " write most are paused."),
    STARTS_AT_ONCE(
            "admission.starts-at-once",
            new IntegerSpec(0, 0),
            "How many VMs may start at once. 0 means twice the number of the host's CPUs."),
    QUEUE_LENGTH("admission.queue", new IntegerSpec(1000, 0), "How many further VM starts may wait in the queue."),
    QUEUE_SECONDS(
            "admission.wait-seconds",
            new IntegerSpec(60, 1),
            "How long a VM start may wait in the queue before it is refused."),
    FIRST_UID(
            "first-uid",
            new IntegerSpec(1900000000, 1),
            "The first of the 65,536 user ids that are set aside for VMMs. Each VMM runs under its own."),
    REQUESTS_PER_SECOND(
            "limits.requests-per-second",
            new IntegerSpec(5000, 1),
            "The request rate that each tenant is allowed, with bursts of up to two seconds' worth."),
    OPEN_REQUESTS(
            "limits.open-requests",
            new IntegerSpec(4096, 1),
            "How many requests and streams each tenant may have open at once."),
    CONNECTIONS(
            "limits.connections",
            new IntegerSpec(20000, 1),
            "How many connections to the server may be open before new ones from other machines are closed."),
    IDLE_CONNECTION_SECONDS(
            "limits.idle-connection-seconds",
            new IntegerSpec(620, 1),
            "How long a connection may stay open with no request in progress."),
    DISK_MIB_PER_SECOND(
            "limits.disk-mib-per-second", new IntegerSpec(500, 1), "The maximum throughput of each guest drive."),
    DISK_OPS_PER_SECOND(
            "limits.disk-ops-per-second",
            new IntegerSpec(20000, 1),
            "The maximum rate of operations on each guest drive."),
    NETWORK_MIB_PER_SECOND(
            "limits.network-mib-per-second",
            new IntegerSpec(250, 1),
            "The maximum throughput of a Firecracker guest's network interface, in each direction."),
    EGRESS_FLOWS(
            "limits.egress-flows",
            new IntegerSpec(512, 1),
            "How many outbound connections, HTTP/2 streams and UDP flows each sandbox may have open."),
    EGRESS_MIB_PER_SECOND(
            "limits.egress-mib-per-second",
            new IntegerSpec(125, 1),
            "The maximum throughput of each sandbox's outbound connections, in both directions together."),
    DNS_PER_SECOND(
            "limits.dns-per-second",
            new IntegerSpec(100, 1),
            "The rate of DNS queries that each sandbox is allowed, with bursts of up to five seconds' worth."),
    CEILING_ALLOW(
            "egress.ceiling.allow",
            "*",
            "The most that any sandbox may reach, whatever its own policy allows, as"
                    + " [rules](egress.md#rules) separated by `;`."),
    CEILING_DENY("egress.ceiling.deny", "", "Rules for what no sandbox may reach, whatever its own policy allows."),
    EGRESS_PRIVATE(
            "egress.private", "", "Rules for the private hosts and address ranges that a sandbox's policy may allow."),
    EGRESS_RESOLVER(
            "egress.resolver",
            "",
            "The DNS server that the gateway uses, as `ADDRESS[:PORT]`. If unset, it uses the host's."),
    EGRESS_CA_FILE(
            "egress.ca-file",
            "",
            "PEM certificates that the gateway trusts when it verifies servers, in addition to the host's CAs."),
    EGRESS_PROXY(
            "egress.proxy", "", "An upstream proxy for sandboxes' traffic, as `http://[USER:PASSWORD@]HOST:PORT`."),
    EGRESS_NO_PROXY(
            "egress.no-proxy", "", "Rules for destinations that bypass the proxy. Private addresses always bypass it."),
    EGRESS_PROXY_RESOLVES(
            "egress.proxy-resolves",
            "false",
            "Whether to give the proxy host names rather than resolved addresses. The proxy itself must"
                    + " then refuse private addresses."),
    EGRESS_LOG_LINES(
            "egress.log-lines",
            new IntegerSpec(5000, 1),
            "How many of its latest lines each sandbox's egress log keeps."),
    EGRESS_LOG_KEEP_SECONDS(
            "egress.log-keep-seconds",
            new IntegerSpec(604800, 0),
            "How long an egress log is kept after its sandbox is deleted."),
    AUDIT_KEEP_SECONDS("audit.keep-seconds", new IntegerSpec(2592000, 1), "How long the audit log keeps a line."),
    AUDIT_LINES(
            "audit.lines", new IntegerSpec(1000000, 1), "How many of each tenant's latest lines the audit log keeps."),
    EVENTS_KEPT("events.kept", new IntegerSpec(10000, 1), "How many of each tenant's latest events are kept."),
    LOG_JSON("log.json", "false", "Whether to write the server's log as one JSON object on each line."),
    LOG_REQUESTS("log.requests", "false", "Whether to log each request when it is answered."),
    TRACES_URL(
            "traces.url", "", "Where to send traces, using OTLP over HTTP, such as `http://collector:4318/v1/traces`."),
    TRACES_PERCENT(
            "traces.percent",
            new IntegerSpec(100, 0),
            "The percentage of requests without a `traceparent` header that are traced."),
    IDLE_EXIT_SECONDS(
            "idle-exit-seconds",
            new IntegerSpec(900, 1),
            "How long a server that a command started in the background stays up with no running or paused sandbox.");

    /** A whole number's default, and the least that it may be. */
    private record IntegerSpec(int defaultNumber, int min) {}

    private final String suffix;
    private final String defaultValue;
    private final String description;
    private final OptionalInt min;

    Setting(String suffix, String defaultValue, String description) {
        this(suffix, defaultValue, OptionalInt.empty(), description);
    }

    Setting(String suffix, IntegerSpec number, String description) {
        this(suffix, String.valueOf(number.defaultNumber), OptionalInt.of(number.min), description);
    }

    Setting(String suffix, String defaultValue, OptionalInt min, String description) {
        this.min = min;
        this.suffix = suffix;
        this.defaultValue = defaultValue;
        this.description = description;
    }

    /** The name in a settings file, such as {@code firepit.data-dir}. */
    public String key() {
        return "firepit." + suffix;
    }

    /** The name in the environment, such as {@code FIREPIT_DATA_DIR}. */
    public String variable() {
        return key().replaceAll("[.-]", "_").toUpperCase(Locale.ROOT);
    }

    public String defaultValue() {
        return defaultValue;
    }

    public String description() {
        return description;
    }

    /** Empty unless this is a whole number. */
    OptionalInt min() {
        return min;
    }
}
