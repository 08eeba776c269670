package dev.firepit.http.api.host;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.fleet.cluster.HostService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A host of the fleet and its capacity, as the API shows them. */
@Schema(
        name = "Host",
        requiredProperties = {
            "id",
            "name",
            "address",
            "self",
            "state",
            "draining",
            "version",
            "compatibility",
            "sandboxes",
            "builds",
            "unstoredSnapshots",
            "cpus",
            "memoryMib",
            "freeMemoryMib",
            "largestGuestMib",
            "freeStoreMib",
            "hasRoom"
        })
@RegisterForReflection
public record HostDocument(
        String id,
        String name,

        @Schema(description = "HOST:PORT, where the other hosts reach it.")
        String address,

        @Schema(description = "Whether it is the host that answered.")
        boolean self,

        @Schema(description = "ready, away (silent, with its lease still running) or lost; expect more.")
        String state,

        boolean draining,

        @Schema(description = "What holds up its drain.") @Nullable
        String notice,

        String version,

        @Schema(description = "Its VMM and CPU. Memory moves only between hosts that agree in this.")
        String compatibility,

        @Schema(
                description =
                        "Its CPU's stepping and instruction sets, with spaces between them. Memory moves only to a host"
                                + " that has all of those of the host where its guest booted.")
        @Nullable
        String cpuFeatures,

        @Schema(description = "In any state.") long sandboxes,
        @Schema(description = "Those that are under way.") long builds,

        @Schema(description = "Those that it has yet to send to the bucket.")
        long unstoredSnapshots,

        int cpus,

        @Schema(description = "What its guests' sizes may add up to.")
        long memoryMib,

        long freeMemoryMib,
        long largestGuestMib,

        @Schema(description = "Without growing the store's loop file.")
        long freeStoreMib,

        @Schema(description = "false while it is short of real memory or disk.")
        boolean hasRoom) {

    static HostDocument of(HostService.Host host) {
        HostRow row = host.row();
        HostRow.Facts facts = row.facts();
        return new HostDocument(
                row.id(),
                facts.name(),
                (facts.address().contains(":") ? "[%s]:%d" : "%s:%d").formatted(facts.address(), facts.port()),
                host.self(),
                row.state(),
                row.draining(),
                row.notice(),
                facts.version(),
                facts.compatibility(),
                facts.cpuFeatures(),
                host.load().sandboxes(),
                host.load().builds(),
                host.load().unstoredSnapshots(),
                facts.cpus(),
                facts.memoryMib(),
                row.capacity().freeMib(),
                facts.largestMib(),
                row.capacity().storeFreeMib(),
                row.capacity().open());
    }
}
