package dev.firepit.cli;

import dev.firepit.client.ApiClient;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Lets an operator name the tenant that a command is about. */
final class TenantChoice {
    @Option(names = "--tenant", paramLabel = "NAME", description = "Act for this tenant, with an operator's admin key.")
    @Nullable
    String name;

    ApiClient of(ServerConnection server) {
        return of(server.api());
    }

    ApiClient of(ApiClient api) {
        return name == null ? api : api.actingFor(name);
    }
}
