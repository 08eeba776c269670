package dev.firepit.http.e2b.control;

import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.List;
import java.util.Map;
import org.jboss.resteasy.reactive.ResponseStatus;

/** The second version of E2B's template routes. */
@Path("/v2/templates")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bTemplateV2Resource {
    private final E2bTemplateResource templates;
    private final E2bBuildResource builds;

    E2bTemplateV2Resource(E2bTemplateResource templates, E2bBuildResource builds) {
        this.templates = templates;
        this.builds = builds;
    }

    @GET
    @E2bOperation("(?:/v2)?/templates")
    public List<TemplateDocuments.TemplateSummary> list() {
        return templates.list();
    }

    @GET
    @Path("{name}")
    @E2bOperation("/v2" + E2bOperation.TEMPLATE)
    public TemplateDocuments.TemplateSummary get(@PathParam("name") String name) {
        return templates.get(name);
    }

    /** The reply is an empty object. */
    @POST
    @Path("{name}/builds/{id}")
    @ResponseStatus(202)
    @E2bOperation("/v2/templates/[^/]+/builds/([^/]+)")
    public Map<String, String> startBuild(@PathParam("id") String id) {
        builds.start(id);
        return Map.of();
    }
}
