package dev.firepit.base.settings;

import java.util.Locale;
import java.util.OptionalInt;

/** Every setting. An empty default means that the setting is optional. */
public enum Setting {
    DATA_DIR("data-dir", "/var/lib/firepit", "Holds the catalog, snapshots and sandboxes' disks."),
    CACHE_DIR("cache-dir", "/var/cache/firepit", "Holds the guest kernel, the `base` image and Firecracker."),
    IMAGE_APT_SOURCES(
            "image.apt-sources", "", "An apt sources file for bookworm and its security suite, to use a mirror."),
    LISTEN("listen", "127.0.0.1:7480", "The server's address and port. Port 0 picks a free one."),
    URL("url", "", "Where clients find the server. Unset: the server of the data folder."),
    DOMAIN(
            "domain",
            "localhost",
            "Sandboxes' ports are at `PORT-ID.DOMAIN`. Add `:PORT` if clients come by another port."),
    TLS_CERTIFICATE_FILE(
            "tls.certificate-file",
            "",
            "The server's PEM chain, reread when it changes. Unset: the credential `tls-certificate`, or else one from its own CA."),
    TLS_KEY_FILE("tls.key-file", "", "That certificate's PEM key, with no password. Unset: the credential `tls-key`."),
    TLS_REQUIRED("tls.required", "false", "Refuse plain HTTP from other machines."),
    CA_FILE("ca-file", "", "The PEM certificates that clients trust an `https` server by, in place of the usual ones."),
    API_KEY(
            "api-key",
            "",
            "For the server, the operator's admin key; for clients, any key. Unset: the credential `api-key`, or else one is made and kept in `api-key` in the data folder."),
    TENANT(
            "tenant",
            "",
            "The tenant that the command line acts for, with an operator's admin key. Unset: the key's own."),
    MASTER_KEY_FILE(
            "master-key-file",
            "",
            "32 bytes in base64 that encrypt secrets. Unset: the credential `master-key`, or else that file in"
                    + " the data folder, made with a new catalog."),
    DATABASE_URL(
            "database-url",
            "",
            "A [fleet](fleet.md)'s PostgreSQL, as `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. Unset: the credential `database-url`, or else a single host."),
    S3_URL("s3-url", "", "A fleet's bucket, as `https://ENDPOINT/BUCKET[/PREFIX]`."),
    S3_REGION("s3.region", "", "Unset: `AWS_REGION`, or the endpoint's, or else `us-east-1`."),
    S3_ACCESS_KEY_ID("s3.access-key-id", "", "Unset: the credential `s3-access-key-id`, or else `AWS_ACCESS_KEY_ID`."),
    S3_SECRET_ACCESS_KEY(
            "s3.secret-access-key",
            "",
            "Unset: the credential `s3-secret-access-key`, or else `AWS_SECRET_ACCESS_KEY`."),
    FLEET_NAME("fleet.name", "", "What `host ls` calls this host. Unset: the machine's name."),
    FLEET_ADDRESS(
            "fleet.address",
            "",
            "Where the other hosts reach this one's port. Unset: the address that it listens on, or else the one that leads to PostgreSQL."),
    FLEET_LEASE_SECONDS(
            "fleet.lease-seconds",
            new Whole(60, 5),
            "How long a host may go without PostgreSQL before it stops serving, and is lost."),
    FLEET_CACHE_SECONDS(
            "fleet.cache-seconds",
            new Whole(86400, 1),
            "How long a host keeps an unused copy of a stored snapshot, while it has room."),
    FLEET_DRAIN_SECONDS(
            "fleet.drain-seconds",
            new Whole(30, 0),
            "How long a drain waits for a sandbox's open calls before it breaks them off."),
    VMM(
            "vmm",
            "auto",
            "`firecracker`, `qemu`, or `auto`: Firecracker where the CPU has hardware virtualisation, and else QEMU, but only for a server that listens on loopback alone."),
    VMM_STALL_SECONDS(
            "vmm-stall-seconds",
            new Whole(30, 2),
            "A VM fails once its VMM has neither answered nor worked for this long, or its halted guest is silent."),
    FIRECRACKER_SPARES(
            "firecracker.spares",
            new Whole(4, 0),
            "How many Firecracker processes wait in their jails for a guest, unless pools are off."),
    FIRECRACKER_DIR("firecracker.dir", "", "A folder with `firecracker` and `jailer`, in place of the download."),
    FIRECRACKER_VERSION("firecracker.version", "1.16.1", "The official release to download."),
    FIRECRACKER_SHA256(
            "firecracker.sha256",
            "382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6",
            "The SHA-256 that the release's archive must have."),
    KERNEL_ARGUMENTS("firecracker.kernel-arguments", "", "Added to the kernel command line of Firecracker's guests."),
    POOL_MIN("pool.min", new Whole(1, 0), "Warm VMs always kept for `base` at the default size."),
    POOL_MAX("pool.max", new Whole(4, 0), "The most warm VMs per template and size. 0 turns pools off."),
    POOL_WINDOW_SECONDS("pool.window-seconds", new Whole(300, 1), "How long a create counts as recent demand."),
    TEMPLATE_MAX_MIB(
            "template.max-mib", new Whole(20480, 1), "The most that an image or a build's files may hold, unpacked."),
    TEMPLATE_BUILDS(
            "template.builds-at-once",
            new Whole(2, 1),
            "How many builds run at once, and as many again for tenants that have none running."),
    TEMPLATE_BUILD_SECONDS("template.build-seconds", new Whole(7200, 1), "How long a build may run."),
    TEMPLATE_CACHE_DAYS("template.cache-days", new Whole(30, 0), "How long a step stays in the build cache unused."),
    MEMORY_RESERVE_MIB("memory.reserve-mib", new Whole(512, 0), "Memory that is never promised to guests."),
    MEMORY_OVERCOMMIT("memory.overcommit", "3", "Guests' sizes may add up to this multiple of the rest."),
    STORE_STEP_MIB(
            "store.step-mib", new Whole(2048, 256), "The loop file grows by this much when less than this is free."),
    STORE_MAX_MIB(
            "store.max-mib", new Whole(0, 0), "The loop file never grows beyond this. 0: as far as its disk allows."),
    STORE_FLOOR_MIB(
            "store.floor-mib",
            new Whole(1024, 0),
            "With less free, new work is refused and the heaviest writers are paused."),
    STARTS_AT_ONCE(
            "admission.starts-at-once", new Whole(0, 0), "How many VMs start at once. 0: twice the host's CPUs."),
    QUEUE_LENGTH("admission.queue", new Whole(1000, 0), "How many more starts may wait for their turn."),
    QUEUE_SECONDS("admission.wait-seconds", new Whole(60, 1), "How long one may wait."),
    FIRST_UID(
            "first-uid", new Whole(1900000000, 1), "Each VMM runs under its own uid, from the 65,536 that start here."),
    REQUESTS_PER_SECOND(
            "limits.requests-per-second",
            new Whole(5000, 1),
            "Each tenant's requests; it may save up two seconds' worth."),
    OPEN_REQUESTS("limits.open-requests", new Whole(4096, 1), "Each tenant's requests and streams that are under way."),
    CONNECTIONS("limits.connections", new Whole(20000, 1), "Open connections to the server."),
    IDLE_CONNECTION_SECONDS(
            "limits.idle-connection-seconds",
            new Whole(620, 1),
            "A connection with no request under way is closed after this long."),
    DISK_MIB_PER_SECOND("limits.disk-mib-per-second", new Whole(500, 1), "Each guest drive's throughput."),
    DISK_OPS_PER_SECOND("limits.disk-ops-per-second", new Whole(20000, 1), "Each guest drive's operations."),
    NETWORK_MIB_PER_SECOND(
            "limits.network-mib-per-second", new Whole(250, 1), "Each Firecracker NIC, in each direction."),
    EGRESS_FLOWS(
            "limits.egress-flows", new Whole(512, 1), "Each sandbox's open connections, HTTP/2 streams and UDP flows."),
    EGRESS_MIB_PER_SECOND(
            "limits.egress-mib-per-second", new Whole(125, 1), "Each sandbox's traffic, both ways together."),
    DNS_PER_SECOND(
            "limits.dns-per-second",
            new Whole(100, 1),
            "Each sandbox's DNS queries; it may save up five seconds' worth."),
    CEILING_ALLOW("egress.ceiling.allow", "*", "Rules, with `;` between them, beyond which no sandbox gets."),
    CEILING_DENY("egress.ceiling.deny", "", "Rules for what no sandbox may reach."),
    EGRESS_PRIVATE("egress.private", "", "Rules for the private hosts and ranges that a sandbox's own rules may open."),
    EGRESS_RESOLVER("egress.resolver", "", "The DNS server to ask, as `ADDRESS[:PORT]`. Unset: the host's."),
    EGRESS_CA_FILE("egress.ca-file", "", "PEM certificates to trust in servers, besides the host's."),
    EGRESS_PROXY("egress.proxy", "", "An upstream proxy, as `http://[USER:PASSWORD@]HOST:PORT`."),
    EGRESS_NO_PROXY("egress.no-proxy", "", "Rules for what is dialled without the proxy, as private hosts are."),
    EGRESS_PROXY_RESOLVES(
            "egress.proxy-resolves",
            "false",
            "Give the proxy names, unresolved. It must then refuse private addresses."),
    EGRESS_LOG_LINES("egress.log-lines", new Whole(5000, 1), "How many lines each sandbox's egress log keeps."),
    EGRESS_LOG_KEEP_SECONDS(
            "egress.log-keep-seconds", new Whole(604800, 0), "How long an egress log outlives its sandbox."),
    AUDIT_KEEP_SECONDS("audit.keep-seconds", new Whole(2592000, 1), "How long the audit log keeps a line."),
    AUDIT_LINES("audit.lines", new Whole(1000000, 1), "How many of each tenant's latest lines it keeps."),
    EVENTS_KEPT("events.kept", new Whole(10000, 1), "How many of each tenant's latest events are kept."),
    LOG_JSON("log.json", "false", "Write the server's log as lines of JSON."),
    LOG_REQUESTS("log.requests", "false", "Log each request as it is answered."),
    TRACES_URL("traces.url", "", "Where to send traces by OTLP over HTTP, such as `http://collector:4318/v1/traces`."),
    TRACES_PERCENT("traces.percent", new Whole(100, 0), "The share that is traced of requests with no `traceparent`."),
    IDLE_EXIT_SECONDS(
            "idle-exit-seconds",
            new Whole(900, 1),
            "A server that `run` started exits after this long idle and empty.");

    /** A whole number's default, and the least that it may be. */
    private record Whole(int usual, int least) {}

    private final String suffix;
    private final String defaultValue;
    private final String description;
    private final OptionalInt least;

    Setting(String suffix, String defaultValue, String description) {
        this(suffix, defaultValue, OptionalInt.empty(), description);
    }

    Setting(String suffix, Whole number, String description) {
        this(suffix, String.valueOf(number.usual), OptionalInt.of(number.least), description);
    }

    Setting(String suffix, String defaultValue, OptionalInt least, String description) {
        this.least = least;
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
    OptionalInt least() {
        return least;
    }
}
