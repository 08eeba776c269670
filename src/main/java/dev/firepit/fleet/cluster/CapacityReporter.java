package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.ReleaseVersion;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.HashMap;

/** Reports this host's hardware, free capacity and ready templates to the fleet's catalog, for placement to use. */
@Singleton
public final class CapacityReporter {
    private final Settings settings;
    private final HostTable hosts;
    private final PoolService pools;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;

    private final MemoryBudget budget;
    private final Store store;
    private final PlatformResolver platforms;

    CapacityReporter(
            Settings settings,
            HostTable hosts,
            PoolService pools,
            TemplateService templates,
            TemplateSnapshots snapshots,
            MemoryBudget budget,
            Store store,
            PlatformResolver platforms) {
        this.settings = settings;
        this.hosts = hosts;
        this.pools = pools;
        this.templates = templates;
        this.snapshots = snapshots;

        this.budget = budget;
        this.store = store;
        this.platforms = platforms;
    }

    /** The key under which a host offers a template at a size. */
    static String offerKey(String fingerprint, VmSize size) {
        return "%s/%d/%d/%d".formatted(fingerprint, size.cpus(), size.memoryMib(), size.diskMib());
    }

    public HostRow.Facts facts(InetSocketAddress listening) {
        return new HostRow.Facts(
                settings.fleet().name().orElseGet(() -> HostInfo.read("/proc/sys/kernel/hostname")),
                settings.fleet().address().orElseGet(() -> address(listening.getAddress())),
                listening.getPort(),
                ReleaseVersion.version(),
                platforms.current().compatibility(),
                platforms.current().cpuFeatures(),
                HostInfo.cpus(),
                budget.maxGuestMib(),
                budget.totalMib());
    }

    private String address(InetAddress listening) {
        if (DatabaseUrl.of(settings).isEmpty() || (!listening.isAnyLocalAddress() && !listening.isLoopbackAddress())) {
            return listening.getHostAddress();
        }
        // Connecting a UDP socket sends nothing. It only picks the route, and so the local address.
        try (var probe = new DatagramSocket()) {
            probe.connect(DatabaseUrl.of(settings).orElseThrow().address());
            return probe.getLocalAddress().getHostAddress();
        } catch (SocketException e) {
            throw settings.refuse("fleet.address", "the address at which the other hosts reach this one");
        }
    }

    /** This host's free capacity. The memory of warm VMs counts as free, since they are evicted when it is needed. */
    public HostRow.Capacity room() {
        long warmMib = pools.counts().entrySet().stream()
                .mapToLong(pool -> (long) pool.getValue() * pool.getKey().size().memoryMib())
                .sum();
        return new HostRow.Capacity(
                Math.max(0, budget.totalMib() - budget.committedMib() + warmMib),
                store.freeBytes() >> 20,
                !budget.isLow() && !store.isBelowFloor());
    }

    public void report() {
        var offers = new HashMap<String, Integer>();
        snapshots
                .ready()
                .forEach(key -> offers.put(
                        offerKey(key.fingerprint(), new VmSize(key.cpus(), key.memoryMib(), key.diskMib())), 0));
        pools.counts()
                .forEach((key, warm) -> templates
                        .tagged(key.reference())
                        .ifPresent(tag ->
                                offers.merge(offerKey(tag.template().fingerprint(), key.size()), warm, Integer::sum)));
        hosts.report(room(), offers);
    }
}
