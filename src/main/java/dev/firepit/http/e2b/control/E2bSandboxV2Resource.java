package dev.firepit.http.e2b.control;

import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.List;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jboss.resteasy.reactive.RestResponse;

/** The second version of E2B's sandbox routes. Only listing and logs differ from the first. */
@Path("/v2/sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bSandboxV2Resource {
    private final E2bSandboxResource sandboxes;
    private final E2bLifecycleResource lifecycle;
    private final E2bMetricsAndLogResource logs;

    E2bSandboxV2Resource(E2bSandboxResource sandboxes, E2bLifecycleResource lifecycle, E2bMetricsAndLogResource logs) {
        this.sandboxes = sandboxes;
        this.lifecycle = lifecycle;
        this.logs = logs;
    }

    @POST
    @ResponseStatus(201)
    @E2bOperation("(?:/v2)?/sandboxes")
    public SandboxDocuments.Connection create(E2bSandboxResource.NewE2bSandbox body) {
        return sandboxes.create(body);
    }

    @GET
    @E2bOperation("/v2/sandboxes")
    public List<SandboxDocuments.Summary> list() {
        return sandboxes.list("running,paused");
    }

    @POST
    @Path("{id}/connect")
    @E2bOperation("(?:/v2)?" + E2bOperation.SANDBOX + "/connect")
    public RestResponse<SandboxDocuments.Connection> connect(
            @PathParam("id") String id, E2bLifecycleResource.Connect body) {
        return lifecycle.connect(id, body);
    }

    @GET
    @Path("{id}/logs")
    @E2bOperation("/v2" + E2bOperation.SANDBOX + "/logs")
    public E2bMetricsAndLogResource.LogsV2 logs(@PathParam("id") String id) {
        return logs.logsV2(id);
    }
}
