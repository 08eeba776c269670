package dev.firepit.app.cli.options;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.client.ApiClient;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Lets an operator name the tenant that a command is about. */
public final class TenantOption {
    @Option(names = "--tenant", paramLabel = "NAME", description = "Act for this tenant, with an operator's admin key.")
    @Nullable
    String name;

    public ApiClient of(ServerConnection server) {
        return of(server.api());
    }

    public ApiClient of(ApiClient api) {
        return name == null ? api : api.actingFor(name);
    }
}
