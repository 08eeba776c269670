package dev.firepit.app.cli.tenant;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A tenant's quota and private hosts. */
final class QuotaOptions {
    @Option(
            names = "--sandboxes",
            paramLabel = "N",
            description = "The most sandboxes, in any state; or none, for no limit.")
    @Nullable
    String sandboxes;

    @Option(names = "--cpus", paramLabel = "N", description = "The most vCPUs in memory; or none.")
    @Nullable
    String cpus;

    @Option(names = "--memory", paramLabel = "MIB", description = "The most memory; or none.")
    @Nullable
    String memory;

    @Option(names = "--stored", paramLabel = "MIB", description = "The most on the disk; or none.")
    @Nullable
    String stored;

    @Option(names = "--creates-per-minute", paramLabel = "N", description = "The highest create rate; or none.")
    @Nullable
    String creates;

    @Option(
            names = "--private-host",
            paramLabel = "RULE",
            description = "A private host that its rules may open; or none. Repeatable; replaces the list.")
    List<String> privateHosts = new ArrayList<>();

    /** A request with these options laid over the quota. */
    ObjectNode over(JsonNode quota) {
        ObjectNode request = ApiClient.object();
        ObjectNode changed = request.putObject("quota");
        quota.forEachEntry(changed::set);
        set(changed, "sandboxes", "--sandboxes", sandboxes);
        set(changed, "cpus", "--cpus", cpus);
        set(changed, "memoryMib", "--memory", memory);
        set(changed, "storedMib", "--stored", stored);
        set(changed, "createsPerMinute", "--creates-per-minute", creates);
        if (!privateHosts.isEmpty()) {
            privateHosts.stream().filter(rule -> !rule.equals("none")).forEach(request.putArray("privateHosts")::add);
        }
        return request;
    }

    private static void set(ObjectNode quota, String field, String option, @Nullable String typed) {
        if (typed == null) {
            return;
        }
        if (typed.equals("none")) {
            quota.remove(field);
        } else if (typed.matches("\\d{1,9}")) {
            quota.put(field, Integer.parseInt(typed));
        } else {
            throw FirepitException.invalid(
                    option, "'%s' is neither a whole number of up to 9 digits nor none".formatted(typed));
        }
    }
}
