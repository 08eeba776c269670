package dev.firepit.app.cli.tenant;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.tenant.QuotaDocument;
import dev.firepit.http.api.tenant.TenantResource.NewTenant;
import dev.firepit.http.api.tenant.TenantResource.TenantPatch;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for a tenant's quota and private hosts. */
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

    NewTenant newTenant(String name) {
        return new NewTenant(name, applyTo(new QuotaDocument(null, null, null, null, null)), privateHosts());
    }

    /** A patch that changes only the parts of this quota that the options name. */
    TenantPatch patch(QuotaDocument quota) {
        return new TenantPatch(applyTo(quota), privateHosts());
    }

    private QuotaDocument applyTo(QuotaDocument old) {
        return new QuotaDocument(
                limit("--sandboxes", sandboxes, old.sandboxes()),
                limit("--cpus", cpus, old.cpus()),
                limit("--memory", memory, old.memoryMib()),
                limit("--stored", stored, old.storedMib()),
                limit("--creates-per-minute", creates, old.createsPerMinute()));
    }

    /** Null if the option isn't given, which leaves the tenant's list as it is. */
    private @Nullable List<String> privateHosts() {
        return privateHosts.isEmpty()
                ? null
                : privateHosts.stream().filter(rule -> !rule.equals("none")).toList();
    }

    /** Returns null for no limit. */
    private static @Nullable Integer limit(String option, @Nullable String typed, @Nullable Integer old) {
        if (typed == null) {
            return old;
        } else if (typed.equals("none")) {
            return null;
        } else if (typed.matches("\\d{1,9}")) {
            return Integer.valueOf(typed);
        } else {
            throw FirepitException.invalid(
                    option, "'%s' is neither a whole number of up to 9 digits nor none".formatted(typed));
        }
    }
}
