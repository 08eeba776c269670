package dev.firepit.lab;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Three hosts with real VMs, each in a network namespace and a data folder of its own, on one PostgreSQL and bucket.
 */
public final class LabFleet implements AutoCloseable {
    /** A lease that is short enough for a test to wait until it expires. */
    public static final Duration SHORT_LEASE = Deadlines.seconds(15);

    private final SmallCache cache = SmallCache.make();
    private final LabSwitch network = new LabSwitch();
    private final FleetServices services = FleetServices.start(network.servicesAddress());
    private final List<LabHost> hosts = new ArrayList<>();

    private LabFleet(Duration lease) {
        List<String> names = List.of("ash", "birch", "cedar");
        // Create all links first, because a server's leak check reports any link that appears after its data folder.
        List<LabMachine> machines =
                IntStream.range(0, names.size()).mapToObj(network::plugIn).toList();
        for (String name : names) {
            Map<String, String> settings = services.env(name);
            settings.put("FIREPIT_FLEET_LEASE_SECONDS", String.valueOf(lease.toSeconds()));
            settings.putAll(cache.env());
            settings.put("FIREPIT_POOL_MAX", "0");
            hosts.add(new LabHost(name, machines.get(hosts.size()), settings));
        }
    }

    /** The hosts start together, on an empty database. */
    public static LabFleet start(Duration lease) {
        return start(lease, _ -> {});
    }

    /** Starts a fleet whose sandboxes can reach the lab's internet. */
    public static LabFleet start(Duration lease, Internet internet) {
        return start(lease, fleet -> {
            fleet.network.connectTo(internet);
            fleet.hosts.forEach(host -> host.server()
                    .set("FIREPIT_EGRESS_CA_FILE", internet.authority().toString()));
        });
    }

    private static LabFleet start(Duration lease, Consumer<LabFleet> preparation) {
        var fleet = new LabFleet(lease);
        try {
            preparation.accept(fleet);
            fleet.restore();
            return fleet;
        } catch (RuntimeException | AssertionError e) {
            try (fleet) {
                throw e;
            }
        }
    }

    public List<LabHost> hosts() {
        return List.copyOf(hosts);
    }

    public LabHost host(int number) {
        return hosts.get(number);
    }

    public FleetServices services() {
        return services;
    }

    /** Creates a sandbox on that host, by draining the others for a moment. They must have none. */
    public LabSandbox createOn(LabHost owner, LabClient through, Object body) {
        List<LabHost> others = hosts.stream().filter(host -> host != owner).toList();
        others.forEach(host -> setDraining(owner, host, true));
        LabSandbox sandbox = through.create(body);
        others.forEach(host -> setDraining(owner, host, false));
        assertThat(ownerOf(sandbox)).isSameAs(owner);
        return sandbox;
    }

    public LabSandbox createOn(LabHost owner) {
        return createOn(owner, owner.api(), Map.of());
    }

    public static void setDraining(LabHost through, LabHost host, boolean draining) {
        through.api()
                .post("/hosts/" + host.id() + (draining ? "/drain" : "/undrain"))
                .expect(200);
    }

    public LabHost ownerOf(LabSandbox sandbox) {
        String id = sandbox.get().path("host").asText();
        return hosts.stream()
                .filter(host -> host.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no host is " + id));
    }

    /** Waits until the bucket holds the suspended sandbox or the checkpoint at that path of the API. */
    public static void awaitStored(LabClient api, String path) {
        eventually()
                .atMost(Deadlines.BOOT)
                .untilAsserted(() -> assertThat(
                                api.get(path).expect(200).json().path("storage").asText())
                        .as("the storage of %s", path)
                        .isEqualTo("stored"));
    }

    /** Cuts it off from PostgreSQL, the bucket and the other hosts. Clients and the internet still reach it. */
    public void partition(LabHost host) {
        String fleet = "ip %1$s " + network.range() + " ip %1$s != { " + network.clientsAddress() + ", "
                + host.address() + " }";
        host.machine().drop("input", fleet.formatted("saddr"));
        host.machine().drop("output", fleet.formatted("daddr"));
    }

    /** Drops the host's traffic to the bucket after this many more MiB, so that a larger upload never finishes. */
    public void stallUploads(LabHost host, int afterMib) {
        host.machine()
                .drop(
                        "output",
                        "tcp dport %d quota over %d mbytes"
                                .formatted(services.s3().port(), afterMib));
    }

    /** Removes every partition and stall. */
    public void heal() {
        hosts.forEach(host -> host.machine().clearFirewall());
    }

    /** Undoes what a test may have done, and waits until every host is ready and takes sandboxes. */
    public void restore() {
        restoreNetworkAndServices();
        forEachInParallel(LabHost::start);
        for (LabHost host : hosts) {
            eventually()
                    .untilAsserted(
                            () -> assertThat(host.seenBy(host).path("state").asText())
                                    .as("the state of %s", host)
                                    .isEqualTo("ready"));
            setDraining(host, host, false);
        }
    }

    private void restoreNetworkAndServices() {
        heal();
        services.postgres().startIfDown();
        services.s3().startIfDown();
    }

    private void forEachInParallel(Consumer<LabHost> step) {
        CompletableFuture.allOf(hosts.stream()
                        .map(host -> CompletableFuture.runAsync(() -> step.accept(host), Thread::startVirtualThread))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
    }

    @Override
    public void close() {
        try (cache;
                network;
                services) {
            restoreNetworkAndServices();
            try {
                forEachInParallel(host -> host.server().close());
            } finally {
                hosts.forEach(host -> host.machine().close());
            }
        }
    }
}
